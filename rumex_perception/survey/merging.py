"""Merges the encounters of one plant, from all passes and drives, into one mapped plant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product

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


def merge(encounters: Sequence[Encounter], drift: float) -> list[MappedPlant]:
    """Associates each stretch of a drive with the plants before it, and sorts by first sighting.

    Near misses come last, both in association and in the result, so they change no listed plant.
    """
    encounters = sorted(encounters, key=lambda each: not each.listed)
    positions = np.reshape([each.position for each in encounters], (-1, 2))
    neighbours = KDTree(positions).query_ball_point(positions, MERGE_RADIUS)
    plants: list[list[int]] = []  # the rows of each plant's encounters
    plant_of: dict[int, int] = {}  # by row
    known: dict[tuple[PlacedDrive, int | None], int] = {}  # the plant behind each id of a drive

    for _, stretch in groupby(range(len(encounters)), key=lambda row: _stretch(encounters[row])):
        rows = list(stretch)
        candidates = sorted({plant_of[n] for row in rows for n in neighbours[row] if n in plant_of})
        offsets = np.full((len(rows), len(candidates), 2), np.nan)
        variances = np.ones((len(rows), len(candidates)))
        for (i, row), (j, plant) in product(enumerate(rows), enumerate(candidates)):
            pairs = [
                _variance(encounters[row], encounters[other], drift) for other in plants[plant]
            ]
            if np.isfinite(pairs).all():
                offsets[i, j] = positions[row] - positions[plants[plant][np.argmin(pairs)]]
                variances[i, j] = min(*pairs, MERGE_RADIUS**2 / GATE)
        matches = associate(offsets, variances[..., None, None] * np.eye(2))

        for i, row in enumerate(rows):
            # A plant that the plant map itself recognised needs no second opinion.
            key = encounters[row].drive, encounters[row].plant_id
            plant = known.setdefault(key, candidates[matches[i]] if i in matches else len(plants))
            if plant == len(plants):
                plants.append([])
            plants[plant].append(row)
            plant_of[row] = plant
    mapped = [_plant([encounters[row] for row in rows]) for rows in plants]
    return sorted(mapped, key=lambda p: (not p.listed, min(e.first_seen for e in p.encounters)))


def _stretch(encounter: Encounter) -> tuple[PlacedDrive, int, bool]:
    return encounter.drive, int(encounter.distance // _STRETCH), encounter.listed


def _variance(one: Encounter, other: Encounter, drift: float) -> float:
    """Of the offset between two passes over one plant. Infinite if they were seen side by side."""
    robot_error = np.hypot(one.robot_deviation, other.robot_deviation)
    if one.drive is other.drive:
        if one.first_seen <= other.last_seen and other.first_seen <= one.last_seen:
            return np.inf
        robot_error = min(robot_error, drift * abs(one.distance - other.distance))
    return float(robot_error**2 + one.own_deviation**2 + other.own_deviation**2)


def _plant(encounters: list[Encounter]) -> MappedPlant:
    """Passes repeat each other's errors, so the standard deviation is the best pass's."""
    encounters = [each for each in encounters if each.listed] or encounters
    variances = np.array([e.own_deviation**2 + e.robot_deviation**2 for e in encounters])
    sightings = [each.sightings for each in encounters]
    best = max(encounters, key=lambda each: each.picture.quality)
    return MappedPlant(
        position=np.average([e.position for e in encounters], 0, weights=sightings / variances),
        deviation=float(np.sqrt(variances.min())),
        diameter=best.diameter,
        leaves=best.leaves,
        score=float(np.average([each.score for each in encounters], weights=sightings)),
        sightings=sum(sightings),
        time=best.last_seen,
        picture=best.picture,
        encounters=tuple(encounters),
    )
