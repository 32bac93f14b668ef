"""Finds a survey's plants by their place: as the robot saw it at some moment, or on the earth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.mapping.association import GATE, associate
from rumex_perception.survey.encounters import position_on_map
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.merging import MappedPlant
from rumex_perception.survey.review.marks import Mark

SAME_PLANT = 0.15  # metres by which another model, or another day, may move a root
_SAME_SIGHTING = 0.01  # metres
_MOST_DEVIATION = 0.15  # metres; a less certain position can't tell a plant from its neighbour
_SAME_PASS = 2.0  # metres driven between two sightings of one pass, unless the camera sees farther
_PASS = np.dtype(
    [("row", int), ("position", float, 2), ("time", float), ("precise", bool), ("listed", bool)]
)


class PlantIndex:
    """`in_pass` and `on_earth` give the row of the plant that a mark means, if there is one."""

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
        return self._nearest(place, self._comparable(drive, mark.time, mark.deviation))

    def on_earth(self, local_map: LocalMap | None, mark: Mark) -> int | None:
        if not (local_map and mark.degrees and mark.deviation < _MOST_DEVIATION):
            return None
        return self._nearest(local_map.from_degrees(mark.degrees)[0], self._passes["precise"])

    def places_at(
        self, drive: PlacedDrive, stamp: float, deviation: float
    ) -> tuple[list[int], Floats]:
        """The rows of the plants that a mark of this moment could mean, and their positions.

        Each is placed by its pass that is nearest in time, which shares the robot's error.
        """
        passes = self._passes[self._comparable(drive, stamp, deviation)]
        passes = passes[np.argsort(np.abs(passes["time"] - stamp), kind="stable")]
        rows, firsts = np.unique(passes["row"], return_index=True)
        return rows.tolist(), passes["position"][firsts]

    def _comparable(self, drive: PlacedDrive, stamp: float, deviation: float) -> Bools:
        """The passes whose positions can be compared with one that was measured at the stamp."""
        track, driven, times = drive.trajectory, drive.trajectory.distance, self._passes["time"]
        apart = np.abs(track.interpolate(driven, times) - track.interpolate(driven, stamp))
        away = np.linalg.norm(self._passes["position"] - track.pose_at(stamp)[:2, 3], axis=1)
        during = (track.stamps[0] <= times) & (times <= track.stamps[-1])
        precise = self._passes["precise"] & (deviation < _MOST_DEVIATION)
        return np.asarray((during & (apart < np.maximum(_SAME_PASS, away))) | precise)

    def _nearest(self, place: Floats, among: Bools) -> int | None:
        """An unlisted plant takes a mark from a listed one only if the mark is its very own."""
        offsets = self._passes["position"] - place
        is_own = np.linalg.norm(offsets, axis=1) < _SAME_SIGHTING
        for tried in among & (self._passes["listed"] | is_own), among:
            if match := associate(offsets[tried][None], SAME_PLANT**2 / GATE * np.eye(2)):
                return int(self._passes["row"][tried][match[0]])
        return None


def _passes_of(plant: MappedPlant, row: int) -> list[tuple[int, Floats, float, bool, bool]]:
    precise = plant.deviation < _MOST_DEVIATION
    return [(row, each.position, each.last_seen, precise, each.listed) for each in plant.encounters]
