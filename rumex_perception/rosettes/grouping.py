"""Finds the roots that explain a set of votes, whether of one picture or of many views.

Roots are chosen greedily. Each one is credited only with what it explains better than the roots
before it, and better than clutter. So a second root inside a rosette needs leaves of its own.
"""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.rosettes.plant_model import PlantModel
from rumex_perception.rosettes.votes import Votes

_TAILS = 2.0  # degrees of freedom of a vote's t distribution: leaves get bent and trodden on
_ITERATIONS = 2
_ONE_LEAF = 0.5  # the weight of a leaf with a middling score
_INDEPENDENT = 3.0  # blade lengths between two roots, beyond which they share no leaves


@dataclass(frozen=True, eq=False)
class Rosettes:
    """Parallel arrays, one row per rosette, the best supported first."""

    root: Floats
    covariance: Floats
    members: Bools  # a column for each vote; no vote has two rosettes
    evidence: Floats  # a column for each vote: the nats that it gives to this rosette

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, rows: Any) -> "Rosettes":
        return Rosettes(*(getattr(self, field.name)[rows] for field in fields(self)))


def find_rosettes(votes: Votes, weight: Floats, seeds: Floats, model: PlantModel) -> Rosettes:
    """Searches from `seeds`. A vote's `weight` is 1 if its leaf was seen in a single view."""
    weight, clutter = weight * votes.score, -model.leaf_evidence
    explained = np.full(len(votes), clutter)  # each vote's best log-likelihood so far
    seed_fits = _log_likelihood(votes, seeds)
    blade = ((seed_fits > clutter) * votes.length).max(axis=1, initial=0)
    rivals = _distances(seeds, seeds) <= _INDEPENDENT * np.maximum(blade[:, None], blade)
    all_roots, all_evidence = [np.zeros((0, 2))], [np.zeros((0, len(votes)))]
    open_seeds = np.arange(len(seeds))
    for _ in range(2 * len(votes)):  # more than enough, since each round explains at least one vote
        gains = _gains(seed_fits[open_seeds], explained, weight, model)
        # A large rosette goes before the small leaves around it, which may be its strays.
        support = gains @ (weight * votes.length.clip(1e-6))
        open_seeds, gains, support = (
            column[support > 0] for column in (open_seeds, gains, support)
        )
        if not len(open_seeds):
            break
        # Seeds that are far apart can't compete for leaves, so the best of each area go together.
        rank = (-support).argsort(kind="stable").argsort()
        best = ~(rivals[np.ix_(open_seeds, open_seeds)] & (rank < rank[:, None])).any(axis=1)
        roots, voters = seeds[open_seeds[best]], (gains[best] > 0) * weight
        for _ in range(_ITERATIONS):
            roots, _ = _refined(roots, votes, voters)

        fits = _log_likelihood(votes, roots)
        own = (fits > explained) * weight
        all_roots.append(roots)
        all_evidence.append(
            np.maximum(fits - explained, 0) * votes.score * (1 + _surround(votes, own))[:, None]
        )
        strays = _in_canopy(votes, roots, own, model).any(axis=0)
        explained = np.maximum(explained, fits.max(axis=0))
        explained[strays] = np.maximum(explained[strays], -model.stray_evidence)

    roots, evidence = np.vstack(all_roots), np.vstack(all_evidence)
    if not len(roots):
        return Rosettes(roots, np.zeros((0, 2, 2)), evidence > 0, evidence)
    order = (-evidence @ weight).argsort(kind="stable")
    return _settled(roots[order], evidence[order], votes, weight * (explained > clutter), model)


def _gains(fits: Floats, explained: Floats, weight: Floats, model: PlantModel) -> Floats:
    """How much better each seed would explain each vote.

    A seed that can't pay for a rosette keeps only the votes that nothing explains yet. Those make
    a rosette however weak it is.
    """
    gains = np.maximum(fits - explained, 0)
    gains[gains @ weight <= model.rosette_cost] *= explained == -model.leaf_evidence
    return gains


def _settled(
    roots: Floats, evidence: Floats, votes: Votes, weight: Floats, model: PlantModel
) -> Rosettes:
    """Gives each vote with a weight to the root that it points at best, and refits the roots."""
    for _ in range(_ITERATIONS):
        distances = votes.squared_mahalanobis(roots)
        nearest = distances.argmin(axis=0)
        members = (nearest == np.arange(len(roots))[:, None]) & (weight > 0)
        kept = members.any(axis=1)
        members, evidence = members[kept], evidence[kept]
        # Discounting poor votes a second time keeps a rosette's strays from pulling at its root.
        trust = _TAILS / (_TAILS + distances[kept])
        roots, covariance = _refined(roots[kept], votes, members * weight * trust)
    total = members @ weight
    # Leaves that are barely weighted, as at the edge of a view, still say as much as one leaf.
    covariance *= np.minimum(total / _ONE_LEAF, 1)[:, None, None]
    blade = members @ (weight * votes.length) / total
    shared = (model.shared_error * blade)[:, None, None] ** 2 * np.eye(2)
    return Rosettes(roots, covariance + shared, members, evidence)


def _log_likelihood(votes: Votes, roots: Floats) -> Floats:
    """Of each vote given each root, relative to a perfect fit."""
    return -(_TAILS + 2) / 2 * np.log1p(votes.squared_mahalanobis(roots) / _TAILS)


def _refined(roots: Floats, votes: Votes, weights: Floats) -> tuple[Floats, Floats]:
    """One step of iteratively reweighted least squares: the new roots and their covariances."""
    weights = weights * _TAILS / (_TAILS + votes.squared_mahalanobis(roots))
    total = (weights @ votes.quadratic_form).reshape(-1, 3, 3)
    covariance = np.linalg.inv(total[:, :2, :2])
    return -(covariance @ total[:, :2, 2:])[..., 0], covariance


def _surround(votes: Votes, weights: Floats) -> Floats:
    """For each rosette: 0 if its leaves all point one way, as strays do, and 1 if to all sides."""
    outwards = votes.tip - votes.center
    directions = outwards / np.hypot(*outwards.T).clip(1e-9)[:, None]
    return (1 - np.hypot(*(weights @ directions).T) / weights.sum(axis=1).clip(1e-12)) ** 2


def _in_canopy(votes: Votes, roots: Floats, weights: Floats, model: PlantModel) -> Bools:
    """Which leaves lie within each rosette. Its long leaves count most for its radius."""
    weights = weights * votes.length
    radii = (_distances(roots, votes.tip) * weights).sum(axis=1) / weights.sum(axis=1).clip(1e-12)
    return np.asarray(_distances(roots, votes.center) < model.stray_reach * radii[:, None])


def _distances(rows: Floats, columns: Floats) -> Floats:
    """SciPy has this too, but importing it would slow `rumex detect` down."""
    x, y = rows[:, :1] - columns[:, 0], rows[:, 1:] - columns[:, 1]
    return np.sqrt(x * x + y * y)
