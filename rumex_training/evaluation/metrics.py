"""The metrics of Güldenring et al., "Zoom in on the Plant" (RA-L 2024), from 0 to 100."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.formats.jsonl import FAINTEST
from rumex_perception.leaves import BASE, Leaves
from rumex_training.evaluation.matching import (
    IGNORED,
    TRUE,
    Outcomes,
    match_as_coco,
    match_as_dota,
)
from rumex_training.evaluation.similarity import box_iou, point_similarity
from rumex_training.labels.labels import Labels

METRICS = ("obb_map50", "oks_map", "poks_map", "poks_map_stem", "poks_map_vein")
LOWEST_SCORE = FAINTEST

_IOU = 0.5
_OKS_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_KEYPOINT_DETECTIONS = 20
# These are computed exactly as in VOC and COCO, since float rounding decides whether a recall of
# 0.3 reaches the 0.3 step.
_VOC_RECALLS = np.arange(0, 1.1, 0.1)
_COCO_RECALLS = np.linspace(0, 1, 101)


def score(truths: Sequence[Labels], predictions: Sequence[Leaves]) -> dict[str, float]:
    """The five METRICS over all images; 0 where there is no leaf to find."""
    if not truths:
        return dict.fromkeys(METRICS, 0.0)
    found = [ranked(leaves, LOWEST_SCORE) for leaves in predictions]
    best = [leaves[:_KEYPOINT_DETECTIONS] for leaves in found]
    wanted = _count(truths)

    boxes = _match_boxes(truths, found)[by_score(found)]
    results = [average_precision(boxes, wanted, _VOC_RECALLS)]
    keypoints = np.concatenate([_match_keypoints(*pair) for pair in zip(truths, best, strict=True)])
    for metric in keypoints[by_score(best)].transpose(1, 2, 0):
        results.append(fmean(average_precision(at, wanted, _COCO_RECALLS) for at in metric))
    return {name: 100 * result for name, result in zip(METRICS, results, strict=True)}


def accuracy(scores: Mapping[str, float]) -> float:
    """The mean of the box and the projected keypoint metric."""
    return (scores["obb_map50"] + scores["poks_map"]) / 2


def precision_and_recall(
    truths: Sequence[Labels], predictions: Sequence[Leaves], threshold: float
) -> dict[str, float]:
    """Scores the boxes above `threshold`, matched as for obb_map50. Undefined values are 0."""
    outcomes = _match_boxes(truths, [ranked(leaves, threshold) for leaves in predictions])
    true_positives, counted_detections = (
        int((outcomes == TRUE).sum()),
        int((outcomes != IGNORED).sum()),
    )
    return {
        "precision": 100 * true_positives / max(counted_detections, 1),
        "recall": 100 * true_positives / max(_count(truths), 1),
    }


def _count(truths: Sequence[Labels]) -> int:
    return sum(int((~truth.difficult).sum()) for truth in truths)


def ranked(leaves: Leaves, threshold: float) -> Leaves:
    order = np.argsort(-leaves.score, kind="stable")
    return leaves[order[leaves.score[order] > threshold]]


def by_score(found: Sequence[Leaves]) -> Outcomes:
    return np.argsort(-np.concatenate([leaves.score for leaves in found]), kind="stable")


def _match_boxes(truths: Sequence[Labels], found: Sequence[Leaves]) -> Outcomes:
    outcomes = [
        match_as_dota(box_iou(leaves, truth.leaves), truth.difficult, _IOU)
        for truth, leaves in zip(truths, found, strict=True)
    ]
    return np.concatenate(outcomes or [np.zeros(0, int)])


def _match_keypoints(truth: Labels, found: Leaves) -> Outcomes:
    """Returns outcomes of shape detections x 4 keypoint metrics x OKS thresholds."""
    plain = point_similarity(found, truth.leaves, projected=False)
    projected = point_similarity(found, truth.leaves, projected=True)
    parts = plain, projected, projected[..., : BASE + 1], projected[..., BASE:]
    matches = [match_as_coco(p.mean(axis=-1), truth.difficult, _OKS_THRESHOLDS) for p in parts]
    return np.stack(matches, axis=1)


def average_precision(outcomes: Outcomes, wanted: int, recalls: Floats) -> float:
    """The mean over `recalls` of the best precision at that recall or beyond."""
    true_positives = np.cumsum(outcomes[outcomes != IGNORED])
    precision = np.append(true_positives / np.arange(1, len(true_positives) + 1), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[np.searchsorted(true_positives / max(wanted, 1), recalls)].mean())
