"""From leaves to plants. A dock is a rosette, so its stems and veins converge on the root.

Each leaf casts a vote for its root: a long, narrow Gaussian behind its lowest visible point.
A plant is a place on which votes agree.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.leaves import STEM_END, TIP, Leaves, axes_along

_Shape = tuple[float, float, float]

DOUBTFUL = 0.75  # of the threshold

# How far behind the leaf its root is expected, and the deviations along and across that line, in
# blade lengths: with a visible stem, and without. Wide votes keep a rosette's leaves together, but
# let its outer leaves push the root about, so a plant is then placed by shorter ones.
_GATHERING = (0.2, 0.4, 0.15), (0.4, 0.6, 0.25)
_PLACING = (0.2, 0.3, 0.2), (0.25, 0.3, 0.2)
_HEART = 0.75  # blade lengths around a vote, within which others are taken to be of its plant
_MID_VEIN = 5
_TAILS = 2.0  # degrees of freedom of a vote's t distribution: leaves get bent and trodden on
_GATE = 3.0**2  # the squared Mahalanobis distance within which a leaf may belong to a root
_STEPS = 4
# Two rosettes in one group: its fewest leaves, each half's spread, and their gap in blade lengths.
_TWIN_LEAVES, _TWIN_SPREAD, _TWIN_GAP = 7, 1.9, 0.55
# The leaves of one plant lean together, so no number of them removes this error (blade lengths).
_SHARED_ERROR = 0.15


@dataclass(frozen=True, eq=False)
class Plant:
    root: Floats  # x, y in the leaves' pixels; it may lie outside the frame
    covariance: Floats  # 2 x 2, square pixels
    leaves: tuple[int, ...]  # rows of the leaves that it was found from
    score: float  # that of its best leaf
    reach: float  # pixels from the root to the farthest tip
    foliage: float = 0.0  # square pixels of its leaves' boxes, weighted by their scores
    # How far its leaves surround the root: 0 if all point one way, their number for a rosette.
    spread: float = 0.0


def find_plants(leaves: Leaves) -> list[Plant]:
    """Every leaf goes to exactly one plant. The best supported plant comes first."""
    if not len(leaves):
        return []
    votes = _Votes.cast_by(leaves, _GATHERING)
    crossings, _ = votes.converge(votes.place, np.ones((len(leaves), len(leaves)), bool))
    carried_off = votes.distances(crossings).diagonal() >= _GATE  # by a plant that isn't its own
    crossings[carried_off] = votes.place[carried_off]
    seeds, members = _share_out(votes.distances(crossings), votes.weight)
    starts, members = _split_twins(crossings[seeds], members, votes, leaves)
    roots, information = votes.converge(starts, members)
    roots, _ = _Votes.cast_by(leaves, _PLACING).converge(roots, members)
    shared = (_SHARED_ERROR * (members @ leaves.length) / members.sum(axis=1)) ** 2
    covariances = np.linalg.inv(information) + shared[:, None, None] * np.eye(2)
    rows = [tuple(own.nonzero()[0].tolist()) for own in members]
    scores = members * leaves.score
    tips = np.linalg.norm(leaves.keypoints[:, TIP] - roots[:, None], axis=2)
    columns = (
        scores.max(axis=1),
        (members * tips).max(axis=1),
        scores @ (leaves.length * leaves.width),
        _spread(members, leaves),
    )
    return list(map(Plant, roots, covariances, rows, *(column.tolist() for column in columns)))


@dataclass(frozen=True)
class _Votes:
    place: Floats  # N x 2
    form: Floats  # N x 9: 3 x 3 quadratic forms, from (x, y, 1) to a squared Mahalanobis distance
    weight: Floats  # N

    @classmethod
    def cast_by(cls, leaves: Leaves, shapes: tuple[_Shape, _Shape]) -> _Votes:
        lowest = leaves.keypoints[:, STEM_END]
        # The box's axis, a pixel long, settles the direction when the keypoints coincide.
        back = lowest - leaves.keypoints[:, _MID_VEIN] - leaves.direction
        axes = axes_along(np.arctan2(back[:, 1], back[:, 0]))
        shape = np.where(leaves.has_stem[:, None], *shapes)
        place = lowest + (shape[:, 0] * leaves.length)[:, None] * axes[:, 0]
        # Errors go by the plant's longest leaf: a young one points no better for being short.
        apart = np.linalg.norm(place[:, None] - place, axis=2)
        size = (leaves.length * (apart < _HEART * leaves.length)).max(axis=1, initial=1)
        deviations = shape[:, 1:] * size[:, None]
        whitening = np.dstack([axes, -axes @ place[..., None]]) / deviations[..., None]
        form = whitening.transpose(0, 2, 1) @ whitening
        return cls(place, form.reshape(-1, 9), np.maximum(leaves.score, 1e-3))

    def distances(self, roots: Floats) -> Floats:
        """Squared Mahalanobis distances, one row per root and one column per vote."""
        points = np.ones((len(roots), 3))
        points[:, :2] = roots
        return (points[:, :, None] * points[:, None]).reshape(-1, 9) @ self.form.T

    def converge(self, roots: Floats, voters: Bools) -> tuple[Floats, Floats]:
        """Each root moved to where its voters agree best, and the information they give on it."""
        say = voters * self.weight * _TAILS
        for _ in range(_STEPS):
            total = (say / (_TAILS + self.distances(roots)) @ self.form).reshape(-1, 3, 3)
            roots = -np.linalg.solve(total[:, :2, :2], total[:, :2, 2:])[..., 0]
        return roots, total[:, :2, :2]


def _share_out(distances: Floats, weight: Floats) -> tuple[list[int], Bools]:
    """The crossings that become plants, and each one's leaves. Crossing i began at leaf i."""
    fits = (distances < _GATE) | np.eye(len(weight), dtype=bool)
    support = fits * weight / (1 + distances / _TAILS)
    free = np.ones(len(weight), bool)
    seeds = []
    while free.any():
        seeds.append(int(np.argmax(np.where(free, support @ free, -1))))
        free &= ~fits[seeds[-1]]
    # A leaf within reach of two plants goes to the one that it points at better.
    nearest = np.argmin(np.where(fits[seeds], distances[seeds], np.inf), axis=0)
    kept = np.flatnonzero(np.bincount(nearest))
    return [seeds[plant] for plant in kept], nearest == kept[:, None]


def _split_twins(
    roots: Floats, members: Bools, votes: _Votes, leaves: Leaves
) -> tuple[Floats, Bools]:
    """Votes are vague enough to join two close docks, so large groups are tried as two halves."""
    large = np.flatnonzero(members.sum(axis=1) >= _TWIN_LEAVES)
    if not len(large):
        return roots, members
    own, places = members[large], votes.place @ (1, 1j)
    offsets = places - (own @ places / own.sum(axis=1))[:, None]
    long_axis = np.sqrt((own * offsets**2).sum(axis=1, keepdims=True))
    first = (offsets * long_axis.conj()).real > 0
    for _ in range(2):  # k-means, by the votes' own distances
        halves = np.stack([own & first, own & ~first])
        centres = halves @ votes.place / halves.sum(axis=2, keepdims=True).clip(1)
        first = np.less(*votes.distances(centres.reshape(-1, 2)).reshape(halves.shape))
    gaps = np.hypot(*(centres[0] - centres[1]).T) / (own @ leaves.length / own.sum(axis=1) + 1e-9)
    twins = (gaps > _TWIN_GAP) & (_spread(halves, leaves) > _TWIN_SPREAD).all(axis=0)
    roots, members = roots.copy(), members.copy()
    roots[large[twins]], members[large[twins]] = centres[0, twins], halves[0, twins]
    return np.vstack([roots, centres[1, twins]]), np.vstack([members, halves[1, twins]])


def _spread(members: Bools, leaves: Leaves) -> Floats:
    scores = members * leaves.score
    weights = scores / scores.max(axis=-1, keepdims=True).clip(1e-9)  # models differ in scale
    return weights.sum(axis=-1) - np.abs(weights @ np.exp(1j * leaves.angle))


@dataclass(frozen=True, eq=False)
class FrameDetections:
    """What the detector made of one frame.

    A rosette's young and half-hidden leaves score low, yet lie nearest to its root. So doubtful
    leaves help to place a plant. They are not reported, and never make one alone.
    """

    candidates: Leaves
    threshold: float
    seconds: Mapping[str, float] = field(default_factory=dict)  # of each stage of the detector
    out_of_rows: bool = False  # the frame may hold more leaves than the model can report

    @cached_property
    def leaves(self) -> Leaves:
        return self.candidates.above(self.threshold)

    @cached_property
    def plants(self) -> list[Plant]:
        """Each plant's `leaves` are rows of `self.leaves`."""
        sure = self.candidates.score > self.threshold
        rows = (np.cumsum(sure) - 1).tolist()
        return [
            replace(plant, leaves=tuple(rows[leaf] for leaf in plant.leaves if sure[leaf]))
            for plant in find_plants(self.candidates)
            if plant.score > self.threshold
        ]
