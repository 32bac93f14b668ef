"""Finds the roots that explain a set of votes, whether of one picture or of many views.

Roots are chosen greedily. Each one is credited only with what it explains better than the roots
before it, and better than clutter. So a second root inside a rosette needs leaves of its own.
"""

from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.rosettes.plant_model import PlantModel
from rumex_perception.rosettes.votes import Votes

_TAILS = 2.0  # degrees of freedom of a vote's t distribution: leaves get bent and trodden on
_ITERATIONS = 2


@dataclass(frozen=True, eq=False)
class Rosettes:
    """Parallel arrays, one row per rosette, the best supported first."""

    root: Floats
    covariance: Floats
    members: Bools  # a column for each vote; no vote has two rosettes
    evidence: Floats  # a column for each vote: the nats that it gives to this rosette

    def __len__(self) -> int:
        return len(self.root)


def find_rosettes(votes: Votes, weight: Floats, seeds: Floats, model: PlantModel) -> Rosettes:
    """Searches from `seeds`. A vote's `weight` is 1 if its leaf was seen in a single view."""
    weight, clutter = weight * votes.score, -model.leaf_evidence
    explained = np.full(len(votes), clutter)  # each vote's best log-likelihood so far
    seed_fits = _log_likelihood(votes, seeds)
    roots, evidence = [], []
    for _ in range(2 * len(votes)):  # more than enough, since each root explains at least one vote
        seed, voters = _best_seed(seed_fits, explained, weight, model)
        if not voters.any():
            break
        root = seeds[seed : seed + 1]
        for _ in range(_ITERATIONS):
            root, _ = _refined(root, votes, (weight * voters)[None])
        fit = _log_likelihood(votes, root)[0]
        own = weight * (fit > explained)
        roots.append(root[0])
        evidence.append((fit - explained).clip(0) * votes.score * (1 + _surround(votes, own)))
        strays = np.where(_in_canopy(votes, root[0], own, model), -model.stray_evidence, clutter)
        explained = np.max([explained, fit, strays], axis=0)
    if not roots:
        nothing = np.zeros((0, len(votes)))
        return Rosettes(np.zeros((0, 2)), np.zeros((0, 2, 2)), nothing > 0, nothing)
    return _settled(
        np.array(roots), np.array(evidence), votes, weight * (explained > clutter), model
    )


def _best_seed(
    fits: Floats, explained: Floats, weight: Floats, model: PlantModel
) -> tuple[int, Bools]:
    """The seed that adds most, and which votes it explains better than the roots so far."""
    gains = (fits - explained).clip(0)
    if (gains @ weight).max() <= model.rosette_cost:
        # Leaves that nothing explains yet still make a rosette, however weak it is.
        gains *= explained == -model.leaf_evidence
    seed = int((gains @ weight).argmax())
    return seed, gains[seed] > 0


def _settled(
    roots: Floats, evidence: Floats, votes: Votes, weight: Floats, model: PlantModel
) -> Rosettes:
    """Gives each vote with a weight to the root that it points at best, and refits the roots."""
    for _ in range(_ITERATIONS):
        nearest = votes.squared_mahalanobis(roots).argmin(axis=0)
        members = (nearest == np.arange(len(roots))[:, None]) & (weight > 0)
        kept = members.any(axis=1)
        members, evidence = members[kept], evidence[kept]
        roots, covariance = _refined(roots[kept], votes, members * weight)
    blade = members @ (weight * votes.length) / (members @ weight)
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


def _surround(votes: Votes, weight: Floats) -> float:
    """0 if the leaves all point one way, as strays do, and 1 if they point to all sides alike."""
    bearings = np.exp(1j * np.arctan2(*(votes.tip - votes.center).T))
    return float(1 - abs(bearings @ weight) / weight.sum()) ** 2


def _in_canopy(votes: Votes, root: Floats, weight: Floats, model: PlantModel) -> Bools:
    """Which leaves lie within the rosette that the weighted votes make. Long leaves count most."""
    tips, centers = (np.hypot(*(points - root).T) for points in (votes.tip, votes.center))
    weight = weight * votes.length
    return np.asarray(centers * weight.sum() < model.stray_reach * (tips @ weight))
