"""Finds a survey's plants by their place: as the robot saw it at some moment, or on the earth."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Floats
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
_Pass = tuple[int, Floats, float, bool, bool]
Passes = NDArray[np.void]  # of the type _PASS


class PlantIndex:
    """`in_pass` and `on_earth` give the row of the plant that a mark means, if there is one."""

    def __init__(self, plants: Sequence[MappedPlant]) -> None:
        # The passes lie in a grid, so that a mark is compared only with those around it.
        self._cells: dict[tuple[float, ...], list[_Pass]] = defaultdict(list)
        self._all: Passes | None = None
        self._count = 0
        for plant in plants:
            self.add(plant)

    def add(self, plant: MappedPlant) -> None:
        precise = plant.deviation < _MOST_DEVIATION
        for each in plant.encounters:
            position = each.position
            cell = self._cells[tuple(_cell_of(position))]
            cell.append((self._count, position, each.last_seen, precise, each.listed))
        self._all, self._count = None, self._count + 1

    def in_pass(self, drive: PlacedDrive, mark: Mark) -> int | None:
        """Searches by the mark's offset from the robot, which GNSS and drift can't spoil."""
        place = position_on_map(drive.trajectory, mark.time, mark.offset)
        return _nearest(place, _comparable(self._around(place), drive, mark.time, mark.deviation))

    def on_earth(self, local_map: LocalMap | None, mark: Mark) -> int | None:
        if not (local_map and mark.degrees and mark.deviation < _MOST_DEVIATION):
            return None
        place = local_map.from_degrees(mark.degrees)[0]
        passes = self._around(place)
        return _nearest(place, passes[passes["precise"]])

    def places_at(
        self, drive: PlacedDrive, stamp: float, deviation: float
    ) -> tuple[list[int], Floats]:
        """The rows of the plants that a mark of this moment could mean, and their positions.

        Each is placed by its pass that is nearest in time, which shares the robot's error.
        """
        if self._all is None:
            self._all = np.array([each for cell in self._cells.values() for each in cell], _PASS)
        passes = _comparable(self._all, drive, stamp, deviation)
        passes = passes[np.argsort(np.abs(passes["time"] - stamp), kind="stable")]
        rows, firsts = np.unique(passes["row"], return_index=True)
        return rows.tolist(), passes["position"][firsts]

    def _around(self, place: Floats) -> Passes:
        """At least all the passes within SAME_PLANT."""
        x, y = _cell_of(place)
        cells = product((x - 1, x, x + 1), (y - 1, y, y + 1))
        return np.array([each for cell in cells for each in self._cells.get(cell, ())], _PASS)


def _cell_of(place: Floats) -> list[float]:
    return list(np.floor(place / SAME_PLANT).tolist())


def _comparable(passes: Passes, drive: PlacedDrive, stamp: float, deviation: float) -> Passes:
    """The passes whose positions can be compared with one that was measured at the stamp."""
    track, driven, times = drive.trajectory, drive.trajectory.distance, passes["time"]
    apart = np.abs(track.interpolate(driven, times) - track.interpolate(driven, stamp))
    away = np.linalg.norm(passes["position"] - track.pose_at(stamp)[:2, 3], axis=1)
    during = (track.stamps[0] <= times) & (times <= track.stamps[-1])
    precise = passes["precise"] & (deviation < _MOST_DEVIATION)
    return passes[(during & (apart < np.maximum(_SAME_PASS, away))) | precise]


def _nearest(place: Floats, passes: Passes) -> int | None:
    """An unlisted plant takes a mark from a listed one only if the mark is its very own."""
    is_own = np.linalg.norm(passes["position"] - place, axis=1) < _SAME_SIGHTING
    for tried in passes[passes["listed"] | is_own], passes:
        if match := associate((tried["position"] - place)[None], SAME_PLANT**2 / GATE * np.eye(2)):
            return int(tried["row"][match[0]])
    return None
