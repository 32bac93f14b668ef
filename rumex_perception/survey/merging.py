"""Merges the encounters of one plant, from all passes and drives, into one mapped plant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rumex_perception.arrays import Floats
from rumex_perception.mapping.association import GATE, associate
from rumex_perception.species.encoder import Look
from rumex_perception.survey.encounters import Encounter, Picture
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.look_sum import LookSum

MERGE_RADIUS = 0.5  # metres; encounters farther apart are never merged, however uncertain
_STRETCH = 2.0  # metres driven, within which the plant map has already told the plants apart


@dataclass(frozen=True, slots=True, eq=False)
class MappedPlant:
    position: Floats  # x and y
    deviation: float  # the position's standard deviation
    diameter: float
    leaves: int
    score: float
    sightings: int
    time: float  # the stamp of the pass that gave the picture
    picture: Picture
    encounters: tuple[Encounter, ...]

    @property
    def listed(self) -> bool:
        """Whether the plant map listed it. If not, it is a near miss, or comes from a mark."""
        return self.encounters[0].listed

    @property
    def look(self) -> Look | None:
        """The mean of its second looks."""
        return sum((each.looks for each in self.encounters), LookSum()).mean


class _Tie(NamedTuple):
    """The last plant that two passes had in common. It shows how far their tracks are apart there,
    which a receiver without RTK does not."""

    later: Encounter
    earlier: Encounter

    @property
    def offset(self) -> Floats:
        return self.later.position - self.earlier.position

    def error_between(self, one: Encounter, other: Encounter, drift: float) -> float:
        """The standard deviation of the tracks' offset at two other encounters, given this one."""
        if one.drive is not self.later.drive or other.drive is not self.earlier.drive:
            return np.inf
        driven = abs(one.distance - self.later.distance) + abs(
            other.distance - self.earlier.distance
        )
        return float(np.linalg.norm([drift * driven, *(each.own_deviation for each in self)]))


def merge(encounters: Sequence[Encounter], drift: float) -> list[MappedPlant]:
    """Associates each stretch of a drive with the plants before it, and sorts by first sighting.

    Near misses come last, both in association and in the result, so they change no listed plant.
    """
    encounters = sorted(encounters, key=lambda each: not each.listed)
    positions = np.reshape([each.position for each in encounters], (-1, 2))
    tree = KDTree(positions)
    plants: list[list[int]] = []  # the rows of each plant's encounters
    plant_of: dict[int, int] = {}  # by row
    known: dict[tuple[PlacedDrive, int | None], int] = {}  # the plant behind each id of a drive
    tie: _Tie | None = None

    for _, stretch in groupby(range(len(encounters)), key=lambda row: _stretch(encounters[row])):
        rows = list(stretch)
        reach = MERGE_RADIUS + (np.linalg.norm(tie.offset) if tie else 0)
        nearby = (n for each in tree.query_ball_point(positions[rows], reach) for n in each)
        candidates = sorted({plant_of[n] for n in nearby if n in plant_of})
        offsets = np.full((len(rows), len(candidates), 2), np.nan)
        variances = np.ones((len(rows), len(candidates)))
        for (i, row), (j, plant) in product(enumerate(rows), enumerate(candidates)):
            pairs = [_compare(encounters[row], encounters[n], tie, drift) for n in plants[plant]]
            if all(np.isfinite(variance) for variance, _ in pairs):
                variance, offsets[i, j] = min(pairs, key=lambda pair: pair[0])
                variances[i, j] = min(variance, MERGE_RADIUS**2 / GATE)
        matches = associate(offsets, variances[..., None, None] * np.eye(2))

        for i, row in enumerate(rows):
            # A plant that the plant map itself recognised needs no second opinion.
            key = encounters[row].drive, encounters[row].plant_id
            plant = known.setdefault(key, candidates[matches[i]] if i in matches else len(plants))
            if plant == len(plants):
                plants.append([])
            else:
                tie = _Tie(encounters[row], encounters[plants[plant][-1]])
            plants[plant].append(row)
            plant_of[row] = plant
    mapped = [_plant([encounters[row] for row in rows]) for rows in plants]
    return sorted(mapped, key=lambda p: (not p.listed, min(e.first_seen for e in p.encounters)))


def _stretch(encounter: Encounter) -> tuple[PlacedDrive, int, bool]:
    return encounter.drive, int(encounter.distance // _STRETCH), encounter.listed


def _compare(
    one: Encounter, other: Encounter, tie: _Tie | None, drift: float
) -> tuple[float, Floats]:
    """The variance of the offset between two passes over one plant, and that offset.

    The variance is infinite if they were seen side by side.
    """
    offset = one.position - other.position
    robot_error = np.hypot(one.robot_deviation, other.robot_deviation)
    if one.drive is other.drive:
        if one.first_seen <= other.last_seen and other.first_seen <= one.last_seen:
            return np.inf, offset
        robot_error = min(robot_error, drift * abs(one.distance - other.distance))
    if tie and (by_tie := tie.error_between(one, other, drift)) < robot_error:
        robot_error, offset = by_tie, offset - tie.offset
    return float(robot_error**2 + one.own_deviation**2 + other.own_deviation**2), offset


def _plant(encounters: list[Encounter]) -> MappedPlant:
    """Passes repeat each other's errors, so the standard deviation is the best pass's."""
    encounters = [each for each in encounters if each.listed] or encounters
    variances = np.array([e.own_deviation**2 + e.robot_deviation**2 for e in encounters])
    sightings = [each.sightings for each in encounters]
    best = max(encounters, key=lambda each: each.picture.quality)
    return MappedPlant(
        position=np.average([e.position for e in encounters], 0, weights=sightings / variances),
        deviation=float(np.hypot(np.sqrt(variances.min()), best.drive.datum_deviation)),
        diameter=best.diameter,
        leaves=best.leaves,
        score=float(np.average([each.score for each in encounters], weights=sightings)),
        sightings=sum(sightings),
        time=best.last_seen,
        picture=best.picture,
        encounters=tuple(encounters),
    )
