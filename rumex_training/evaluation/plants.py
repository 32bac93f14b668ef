"""Scores for pictures whose labels mark whole plants, or only that there is no dock."""

from collections.abc import Sequence

import cv2
import numpy as np

from rumex_perception.arrays import Bools
from rumex_perception.leaves import Leaves
from rumex_perception.plants import FrameDetections
from rumex_training.evaluation.matching import FALSE, IGNORED, TRUE, Outcomes
from rumex_training.evaluation.metrics import LOWEST_SCORE, average_precision, by_score, ranked
from rumex_training.labels.labels import Labels


def dock_ap(truths: Sequence[Labels], predictions: Sequence[Leaves]) -> float:
    """Average precision, from 0 to 100, with which a leaf is found in each dock's box."""
    found = [ranked(leaves, LOWEST_SCORE) for leaves in predictions]
    outcomes = np.concatenate([_match(*pair) for pair in zip(truths, found, strict=True)])
    docks = max(sum(len(truth.docks) for truth in truths), 1)
    every_recall = np.arange(1, docks + 1) / docks
    return 100 * average_precision(outcomes[by_score(found)], docks, every_recall)


def plant_recall_and_precision(
    truths: Sequence[Labels], frames: Sequence[FrameDetections]
) -> dict[str, float]:
    """The percentages of docks with a plant's leaf on them, and of plants that are on a dock."""
    found: list[bool] = []
    right: list[bool] = []
    for truth, frame in zip(truths, frames, strict=True):
        on_dock = leaves_in_boxes(truth, frame.leaves)
        found += [bool(dock.any()) for dock in on_dock.T]
        right += [bool(on_dock[list(plant.leaves)].any()) for plant in frame.plants]
    return {
        "plant_recall": 100 * sum(found) / max(len(found), 1),
        "plant_precision": 100 * sum(right) / max(len(right), 1),
    }


def false_plants_per_100(dock_free: Sequence[FrameDetections]) -> float:
    return 100 * sum(len(frame.plants) for frame in dock_free) / len(dock_free)


def _match(truth: Labels, found: Leaves) -> Outcomes:
    """The first leaf in a dock's box is a true positive, and further leaves there are ignored."""
    outcomes = np.full(len(found), FALSE)
    hit: set[int] = set()
    for row, in_boxes in enumerate(leaves_in_boxes(truth, found)):
        around = set(np.flatnonzero(in_boxes).tolist())
        if around - hit:
            hit.add(min(around - hit))
            outcomes[row] = TRUE
        elif around:
            outcomes[row] = IGNORED
    return outcomes


def leaves_in_boxes(truth: Labels, leaves: Leaves) -> Bools:
    """Whether each leaf's centre lies in each dock's box."""
    boxes = [box.astype(np.float32) for box in truth.docks]
    inside = [
        [cv2.pointPolygonTest(box, center, False) >= 0 for box in boxes]
        for center in leaves.center.tolist()
    ]
    return np.array(inside, bool).reshape(len(leaves), len(boxes))
