"""Computes the metrics that a set's labels allow, each over the images it is defined on."""

from collections.abc import Sequence
from typing import NamedTuple

from rumex_perception.formats.jsonl import at_threshold
from rumex_perception.leaves import Leaves
from rumex_training.evaluation.metrics import precision_and_recall, score
from rumex_training.evaluation.plants import dock_ap, false_plants_per_100
from rumex_training.labels.labels import Labels

FALSE_PLANTS = "false_plants_per_100"


class ScoredImage(NamedTuple):
    truth: Labels
    found: Leaves  # including leaves below the threshold
    is_labelled: bool = True


def scorecard(images: Sequence[ScoredImage], threshold: float) -> dict[str, float]:
    scores: dict[str, float] = {}
    # Leaf metrics skip images with only dock boxes, and dock_ap skips those with only leaves.
    for_leaves = [i for i in images if len(i.truth.leaves) or (i.is_labelled and not i.truth.docks)]
    for_docks = [i for i in images if i.truth.docks or not len(i.truth.leaves)]
    if any(len(image.truth.leaves) for image in images):
        truths, found = _columns(for_leaves)
        scores |= score(truths, found) | precision_and_recall(truths, found, threshold)
    if any(image.truth.docks for image in images):
        scores["dock_ap"] = dock_ap(*_columns(for_docks))
    if for_leaves and not scores:
        frames = [at_threshold(image.found, threshold) for image in for_leaves]
        scores[FALSE_PLANTS] = false_plants_per_100(frames)
    return scores


def _columns(images: Sequence[ScoredImage]) -> tuple[list[Labels], list[Leaves]]:
    return [image.truth for image in images], [image.found for image in images]
