"""Merges the encounters of one plant, from all passes and cameras, into one mapped plant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from rumex_perception.arrays import Floats
from rumex_perception.localization.measurements import GATE
from rumex_perception.survey.encounters import Encounter, Picture

MERGE_RADIUS = 0.5  # metres; encounters farther apart are never merged, however uncertain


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


def merge(encounters: Sequence[Encounter], drift: float) -> list[MappedPlant]:
    """Returns plants in the order first seen. The nearest encounters merge first, so that
    neighbours in a clump are not mixed up."""
    positions = np.reshape([each.position for each in encounters], (-1, 2))
    pairs = KDTree(positions).query_pairs(MERGE_RADIUS, output_type="ndarray")
    distances = np.linalg.norm(positions[pairs[:, 0]] - positions[pairs[:, 1]], axis=1)
    groups = [[row] for row in range(len(encounters))]
    for first, second in pairs[distances.argsort()].tolist():
        one, other = groups[first], groups[second]
        if one is not other and all(
            _may_be_one(encounters[a], encounters[b], drift) for a, b in product(one, other)
        ):
            one += other
            for row in other:
                groups[row] = one
    plants = [_plant([encounters[row] for row in g]) for i, g in enumerate(groups) if g[0] == i]
    return sorted(plants, key=lambda plant: min(each.first_seen for each in plant.encounters))


def _may_be_one(one: Encounter, other: Encounter, drift: float) -> bool:
    robot_error = np.hypot(one.robot_deviation, other.robot_deviation)
    if one.drive is other.drive:
        at_once = one.first_seen <= other.last_seen and other.first_seen <= one.last_seen
        if at_once and one.camera is other.camera:
            return False  # the camera saw them side by side
        track = one.drive.trajectory
        driven = np.ptp(track.interpolate(track.distance, [one.last_seen, other.last_seen]))
        robot_error = min(robot_error, drift * driven)
    variance = robot_error**2 + one.own_deviation**2 + other.own_deviation**2
    apart = np.linalg.norm(one.position - other.position)
    return bool(apart**2 < min(GATE * variance, MERGE_RADIUS**2))


def _plant(encounters: list[Encounter]) -> MappedPlant:
    """Passes repeat each other's errors, so the standard deviation is the best pass's."""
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
