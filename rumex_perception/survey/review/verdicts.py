"""Matches the marks of a review to the plants of a survey."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.imaging.provenance import write_copy
from rumex_perception.mapping.association import GATE, associate
from rumex_perception.survey.encounters import Encounter, Picture, position_on_map
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.merging import MappedPlant, merge
from rumex_perception.survey.review.marks import Mark, Specimen, Verdict

_SAME_PLANT = 0.15  # metres by which another model, or another day, may move a root
_MOST_DEVIATION = 0.15  # metres; a less certain position can't tell a plant from its neighbour
_SAME_PASS = 2.0  # metres driven between two sightings of one pass, at most
_PASS = np.dtype([("row", int), ("position", float, 2), ("time", float), ("precise", bool)])


@dataclass(frozen=True)
class Reviewed:
    plants: list[MappedPlant]
    verdicts: dict[int, Verdict]  # by row of the plants
    unmatched: list[Mark]


def specimen_of(plant: MappedPlant, local_map: LocalMap | None) -> Specimen:
    shown = next(each for each in plant.encounters if each.picture is plant.picture)
    degrees = local_map.to_degrees(plant.position)[0].tolist() if local_map else None
    return Specimen(
        time=shown.last_seen,
        offset=tuple(shown.offset.tolist()),
        degrees=degrees and (degrees[0], degrees[1]),
        deviation=plant.deviation,
        diameter=plant.diameter,
        leaves=plant.leaves,
        score=plant.score,
        sightings=plant.sightings,
        root=plant.picture.root,
        frame_size=plant.picture.frame_size,
        picture=base64.b64encode(plant.picture.example.read_bytes()).decode(),
    )


def apply_marks(
    plants: Sequence[MappedPlant],
    marks: Sequence[Mark],
    drives: Sequence[PlacedDrive],
    local_map: LocalMap | None,
    folder: Path,
) -> Reviewed:
    """A dock that was marked in one of these drives stays on the map even if this model misses it,
    and its picture is written to `folder`. One from another drive does not: it may be weeded."""
    index, plants = _PlantIndex(plants), list(plants)
    verdicts: dict[int, Verdict] = {}
    unmatched = []
    for number, mark in enumerate(marks):
        drive = _drive_at(mark.time, drives)
        row = index.in_pass(drive, mark) if drive else index.on_earth(local_map, mark)
        if row is not None:
            verdicts[row] = mark.verdict
        elif drive and mark.verdict == "dock":
            verdicts[len(plants)] = mark.verdict
            plants += merge([_encounter_of(mark, drive, folder / f"marked-{number}")], drift=0)
            index.add(plants[-1])
        else:
            unmatched.append(mark)
    return Reviewed(plants, verdicts, unmatched)


class _PlantIndex:
    """Both searches give the row of the plant that a mark means, if there is one."""

    def __init__(self, plants: Sequence[MappedPlant]) -> None:
        self._passes = np.array(
            [each for row, plant in enumerate(plants) for each in _passes_of(plant, row)], _PASS
        )
        self._count = len(plants)

    def add(self, plant: MappedPlant) -> None:
        self._passes = np.append(self._passes, np.array(_passes_of(plant, self._count), _PASS))
        self._count += 1

    def in_pass(self, drive: PlacedDrive, mark: Mark) -> int | None:
        """Searches by the mark's offset from the robot, which GNSS and drift can't spoil."""
        place = position_on_map(drive.trajectory, mark.time, mark.offset)
        track, driven, times = drive.trajectory, drive.trajectory.distance, self._passes["time"]
        apart = np.abs(track.interpolate(driven, times) - track.interpolate(driven, mark.time))
        during = (track.stamps[0] <= times) & (times <= track.stamps[-1])
        precise = self._passes["precise"] & (mark.deviation < _MOST_DEVIATION)
        return self._nearest(place, (during & (apart < _SAME_PASS)) | precise)

    def on_earth(self, local_map: LocalMap | None, mark: Mark) -> int | None:
        if not (local_map and mark.degrees and mark.deviation < _MOST_DEVIATION):
            return None
        return self._nearest(local_map.from_degrees(mark.degrees)[0], self._passes["precise"])

    def _nearest(self, place: Floats, among: Bools) -> int | None:
        passes = self._passes[among]
        match = associate((passes["position"] - place)[None], _SAME_PLANT**2 / GATE * np.eye(2))
        return int(passes["row"][match[0]]) if match else None


def _passes_of(plant: MappedPlant, row: int) -> list[tuple[int, Floats, float, bool]]:
    precise = plant.deviation < _MOST_DEVIATION
    return [(row, each.position, each.last_seen, precise) for each in plant.encounters]


def _drive_at(stamp: float, drives: Sequence[PlacedDrive]) -> PlacedDrive | None:
    return next(
        (d for d in drives if d.trajectory.stamps[0] <= stamp <= d.trajectory.stamps[-1]), None
    )


def _encounter_of(mark: Mark, drive: PlacedDrive, stem: Path) -> Encounter:
    picture = Picture(
        stem.with_suffix(".jpg"), stem.with_suffix(".example"), mark.root, mark.frame_size, 1
    )
    write_copy(picture.path, mark.image(), drive.rig.source)
    picture.example.write_bytes(base64.b64decode(mark.picture))
    return Encounter(
        drive=drive,
        plant_id=None,
        first_seen=mark.time,
        last_seen=mark.time,
        offset=np.array(mark.offset),
        own_deviation=float(np.clip(mark.deviation, 0.01, _SAME_PLANT)),
        diameter=mark.diameter,
        leaves=mark.leaves,
        score=mark.score,
        sightings=mark.sightings,
        picture=picture,
    )
