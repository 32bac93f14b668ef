"""Merges the leaves found in several views of one frame, as in weighted box fusion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, Leaves

# Two detections are one leaf if their centres are closer than this fraction of the box's sides.
_SAME_LEAF_DISTANCE = 0.35
_MIN_SEED_SCORE = 0.12  # a leaf is dropped unless one of its views scores this much


class Consensus(NamedTuple):
    leaves: Leaves  # a score is the mean over all the views, those that missed the leaf included
    agreement: Floats  # the share of that score from views that agree on which way it points

    @classmethod
    def of_one_view(cls, leaves: Leaves) -> "Consensus":
        return cls(leaves, np.ones(len(leaves)))

    @classmethod
    def from_lists(cls, stored: dict[str, list[Any]]) -> "Consensus":
        columns: dict[str, Any] = dict(stored)
        agreement = np.array(columns.pop("agreement"))
        return cls(Leaves(**columns), agreement)

    def as_lists(self) -> dict[str, list[Any]]:
        columns = self.leaves.columns() | {"agreement": self.agreement}
        return {name: column.tolist() for name, column in columns.items()}

    def rows(self, chosen: np.ndarray) -> "Consensus":
        return Consensus(self.leaves[chosen], self.agreement[chosen])


def merge(
    views: Sequence[Leaves],
    weights: Sequence[float] | None = None,
    precisions: Sequence[float] | None = None,
) -> Consensus:
    """Groups the views' detections into leaves, and averages each group.

    Scores are averaged with each view's weight. Boxes and keypoints are averaged with each
    detection's weighted score times its view's precision, over the detections that point the
    majority's way.
    """
    found = Leaves.concatenate(views)
    view = np.repeat(np.arange(len(views)), [len(each) for each in views])
    shares = np.ones(len(views)) if weights is None else np.array(weights)
    votes = found.score * (shares / shares.sum())[view]
    offsets = (found.center - found.center[:, None]) @ found.axes.transpose(0, 2, 1)
    distances = np.linalg.norm(offsets / np.maximum(found.sides, 1)[:, None], axis=-1)
    direction, unassigned = found.direction, np.ones(len(found), bool)
    member_weights, totals = [], []
    for seed in np.argsort(-votes):
        if not unassigned[seed] or found.score[seed] < _MIN_SEED_SCORE:
            continue
        near = np.flatnonzero(unassigned & (distances[seed] < _SAME_LEAF_DISTANCE))
        near = near[np.argsort(distances[seed, near])]
        unassigned[near] = False
        group = near[np.unique(view[near], return_index=True)[1]]
        same_direction = direction[group] @ direction[group].T > 0.7
        majority = group[same_direction[np.argmax(same_direction @ votes[group])]]
        member_weights.append(np.bincount(majority, votes[majority], len(found)))
        totals.append(votes[group].sum())
    if not member_weights:
        return Consensus.of_one_view(Leaves.empty())
    precision = 1 if precisions is None else np.array(precisions)[view]
    shape_weights = np.array(member_weights) * precision
    leaves = _weighted_means(found, shape_weights, np.array(totals))
    return Consensus(leaves, agreement=np.sum(member_weights, 1) / totals)


def _weighted_means(found: Leaves, member_weights: Floats, score: Floats) -> Leaves:
    """`member_weights` has one row per merged leaf and one column per leaf of `found`."""

    def mean(values: Floats, weights: Floats = member_weights) -> Floats:
        return np.tensordot(weights / weights.sum(axis=1, keepdims=True).clip(1e-9), values, 1)

    keypoints, direction = mean(found.keypoints), mean(found.direction)
    has_stem = mean(found.has_stem.astype(float)) > 0.5
    stems = mean(found.keypoints[:, :BASE], member_weights * found.has_stem)
    keypoints[:, :BASE] = np.where(has_stem[:, None, None], stems, keypoints[:, BASE, None])
    return Leaves(
        score=score,
        center=mean(found.center),
        length=mean(found.length),
        width=mean(found.width),
        angle=np.arctan2(direction[:, 1], direction[:, 0]),
        keypoints=keypoints,
        has_stem=has_stem,
    )
