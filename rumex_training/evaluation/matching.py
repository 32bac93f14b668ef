"""Matches one image's detections to its labels. Similarity rows come best score first."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Bools, Floats

Outcomes: TypeAlias = NDArray[np.int_]
FALSE, TRUE, IGNORED = 0, 1, -1


def match_as_dota(iou: Floats, difficult: Bools, threshold: float) -> Outcomes:
    """Matches each detection to the leaf that it overlaps most. Duplicates are false positives."""
    outcomes = np.full(len(iou), FALSE)
    claimed = set()
    for row in np.flatnonzero((iou > threshold).any(axis=1)):
        leaf = iou[row].argmax()
        if difficult[leaf]:
            outcomes[row] = IGNORED
        elif leaf not in claimed:
            outcomes[row] = TRUE
            claimed.add(leaf)
    return outcomes


def match_as_coco(similarity: Floats, difficult: Bools, thresholds: Floats) -> Outcomes:
    """Matches each detection to the most similar unmatched leaf, preferring non-difficult ones.

    The result has one column per threshold.
    """
    outcomes = np.full((len(similarity), len(thresholds)), FALSE)
    unmatched = np.ones((len(thresholds), len(difficult)), bool)
    for row in np.flatnonzero((similarity >= thresholds.min()).any(axis=1)):
        allowed = unmatched & (similarity[row] >= thresholds[:, None])
        matched = np.flatnonzero(allowed.any(axis=1))
        leaf = np.where(allowed, similarity[row] - difficult, -np.inf)[matched].argmax(axis=1)
        unmatched[matched, leaf] = False
        outcomes[row, matched] = np.where(difficult[leaf], IGNORED, TRUE)
    return outcomes
