"""Matches the marks of a review to the plants of a survey."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from rumex_perception.imaging.provenance import write_copy
from rumex_perception.survey.encounters import Encounter, Picture
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.look_sum import LookSum
from rumex_perception.survey.merging import MappedPlant, merge
from rumex_perception.survey.review.marks import Mark, Specimen, Verdict
from rumex_perception.survey.review.plant_index import SAME_PLANT, PlantIndex

Change = Literal["added", "removed"]


@dataclass(frozen=True)
class Reviewed:
    plants: list[MappedPlant]
    verdicts: dict[int, Verdict]  # by row of the plants
    unmatched: list[Mark]
    # The rows that learning moves across the threshold, whether or not they have a mark.
    crossed: frozenset[int] = frozenset()

    def is_listed(self, row: int) -> bool:
        verdict = self.verdicts.get(row)
        return verdict == "dock" if verdict else self.is_found(row)

    def is_found(self, row: int) -> bool:
        """Whether the survey lists a plant unaided. What a plant's own mark taught earns no credit,
        so a marked plant gets the worse of its answers before and after learning."""
        before = self.plants[row].listed
        after = before != (row in self.crossed)
        if row not in self.verdicts:
            return after
        return (before and after) if self.verdicts[row] == "dock" else (before or after)

    def change_by_learning(self, row: int) -> Change | None:
        if row in self.verdicts or row not in self.crossed:
            return None
        return "removed" if self.plants[row].listed else "added"

    def without_near_misses(self) -> Reviewed:
        """Keeps only those that have a mark, or that learning lists."""
        rows = [
            row
            for row, plant in enumerate(self.plants)
            if plant.listed or row in self.verdicts or row in self.crossed
        ]
        return Reviewed(
            [self.plants[row] for row in rows],
            {new: self.verdicts[row] for new, row in enumerate(rows) if row in self.verdicts},
            self.unmatched,
            frozenset(new for new, row in enumerate(rows) if row in self.crossed),
        )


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
    index, plants = PlantIndex(plants), list(plants)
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
        own_deviation=float(np.clip(mark.deviation, 0.01, SAME_PLANT)),
        diameter=mark.diameter,
        leaves=mark.leaves,
        score=mark.score,
        sightings=mark.sightings,
        picture=picture,
        listed=False,
        looks=LookSum(),
    )
