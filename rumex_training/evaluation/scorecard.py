"""Computes the metrics that a set's labels allow, each over the images it is defined on."""

from collections.abc import Sequence
from typing import NamedTuple

from rumex_perception.formats.jsonl import at_threshold
from rumex_perception.leaves import Leaves
from rumex_training.evaluation.metrics import precision_and_recall, score
from rumex_training.evaluation.plants import (
    dock_ap,
    false_plants_per_100,
    plant_recall_and_precision,
)
from rumex_training.labels.labels import Labels

FALSE_PLANTS = "false_plants_per_100"
_CURVE = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # thresholds


class ScoredImage(NamedTuple):
    truth: Labels
    found: Leaves  # including leaves below the threshold
    is_labelled: bool = True


def scorecard(images: Sequence[ScoredImage], threshold: float) -> dict[str, float]:
    scores: dict[str, float] = {}
    # Leaf metrics skip the images that have only dock boxes.
    for_leaves = [i for i in images if len(i.truth.leaves) or (i.is_labelled and not i.truth.docks)]
    if any(len(image.truth.leaves) for image in images):
        truths, found = _columns(for_leaves)
        scores |= score(truths, found) | precision_and_recall(truths, found, threshold)
    if any(image.truth.docks for image in images):
        scores |= _plant_scores(images, threshold)
        scores["dock_ap"] = dock_ap(*_columns(_for_docks(images)))
    if for_leaves and not scores:
        frames = [at_threshold(image.found, threshold) for image in for_leaves]
        scores[FALSE_PLANTS] = false_plants_per_100(frames)
    return scores


def plant_curve(images: Sequence[ScoredImage]) -> list[dict[str, float]]:
    """What a user would get at each of several thresholds. Empty if no dock has a box."""
    thresholds = _CURVE if any(image.truth.docks for image in images) else ()
    return [{"threshold": each} | _plant_scores(images, each) for each in thresholds]


def _plant_scores(images: Sequence[ScoredImage], threshold: float) -> dict[str, float]:
    truths, found = _columns(_for_docks(images))
    return plant_recall_and_precision(truths, [at_threshold(each, threshold) for each in found])


def _for_docks(images: Sequence[ScoredImage]) -> list[ScoredImage]:
    """Skips the images whose docks are labelled only by their leaves."""
    return [image for image in images if image.truth.docks or not len(image.truth.leaves)]


def _columns(images: Sequence[ScoredImage]) -> tuple[list[Labels], list[Leaves]]:
    return [image.truth for image in images], [image.found for image in images]
