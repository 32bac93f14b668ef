"""Aligns a drive with the earlier ones by their common plants, as when the RTK base has moved."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from rumex_perception.arrays import Floats
from rumex_perception.survey.encounters import Encounter
from rumex_perception.survey.gnss.jumps import DOUBT_SHARE
from rumex_perception.survey.merging import merge

logger = logging.getLogger(__name__)

_REACH = 3.0  # metres; a base that surveys its own place in is off by up to this
_SAME_SHIFT = 0.08  # metres within which two pairs of plants vote for one shift
_LEAST_SHIFT = 0.05  # metres; association allows for less
_LEAST_COMMON = 3  # plants, and one more for each metre of the shift
_MOST_VOTERS = 200


def align(later: Sequence[Encounter], earlier: Sequence[Encounter], drift: float) -> Floats:
    """Moves the drive of the `later` encounters onto the earlier ones, and returns the shift.

    Nothing tells which drive was right, so the standard deviations of all of them grow.
    """
    if not (later and earlier):
        return np.zeros(2)
    own, known = (
        np.reshape([plant.position for plant in merge(each, drift) if plant.listed], (-1, 2))
        for each in (later, earlier)
    )
    shift, common = common_shift(own, known)
    if (length := float(np.linalg.norm(shift))) < _LEAST_SHIFT:
        return np.zeros(2)
    drive = later[0].drive
    drive.move(shift)
    drives = {drive, *(each.drive for each in earlier)}
    doubt = max(DOUBT_SHARE * length, *(each.datum_deviation for each in drives))
    for each in drives:
        each.datum_deviation = doubt
    logger.warning(
        "%s lies %.2f m off the earlier drives, as when the RTK base has moved. It was aligned "
        "with them by %d common plants. Either may be right, so the standard deviations grew. "
        "Give the base the same coordinates each day.",
        *(drive.rig.source, length, common),
    )
    return shift


def common_shift(own: Floats, known: Floats) -> tuple[Floats, int]:
    """The shift that brings most of `own` onto `known`, and how many. It is 0 if none stands out.

    Every pair of nearby plants votes for its offset, and only true pairs agree with each other.
    """
    if not (len(own) and len(known)):
        return np.zeros(2), 0
    tree = KDTree(known)
    voters = own[tree.query(own)[0] < _REACH]
    voters = voters[:: len(voters) // _MOST_VOTERS + 1]
    if not len(voters):
        return np.zeros(2), 0
    near = tree.query_ball_point(voters, _REACH)
    offsets = np.vstack([known[rows] - voter for voter, rows in zip(voters, near, strict=True)])
    votes = KDTree(offsets).query_ball_point(offsets, _SAME_SHIFT, return_length=True)
    apart = np.linalg.norm(offsets - offsets[votes.argmax()], axis=1)
    shift = np.median(offsets[apart < 1.5 * _SAME_SHIFT], axis=0)
    best, rival = int(votes.max()), votes[apart > 3 * _SAME_SHIFT].max(initial=0)
    enough = best >= _LEAST_COMMON + int(np.linalg.norm(shift))
    stands_out = best >= rival + max(2, 1.5 * np.sqrt(rival), rival / 3)
    return (shift, best) if enough and stands_out else (np.zeros(2), 0)
