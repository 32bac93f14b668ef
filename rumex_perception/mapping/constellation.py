"""Recognises a plant by the pattern of the plants around it, when the pose is too unsure to tell.

The arguments are records of the plant memory. The first of the `recent` ones is the plant itself.
"""

from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.alignment import Alignment
from rumex_perception.mapping.association import squared_mahalanobis

_SEEN_AGAIN = 0.8  # the share of plants that two passes over the same ground both list
_LEAST_ODDS, _LEAST_LEAD = np.log(1000), np.log(20)  # over chance, and over any other match
_HOPELESS = 4.0  # the loss of log-odds at which a hypothesis is given up
_REGULARITY = 4.0  # how much more often evenly spaced plants fit by chance than scattered ones do


def match_constellation(recent: Any, candidates: Any, earlier: Any) -> tuple[int, Alignment] | None:
    """The id of the candidate around which the earlier plants fit the recent ones beyond doubt."""
    density = _REGULARITY * _density(recent["place"])
    scores, alignments = zip(
        *(_hypothesis_score(recent, each, earlier, density) for each in candidates[:, None]),
        strict=True,
    )
    best = int(np.argmax(scores))
    rival = np.max(scores, where=candidates["id"] != candidates["id"][best], initial=-np.inf)
    if scores[best] < max(_LEAST_ODDS, rival + _LEAST_LEAD):
        return None
    return int(candidates["id"][best]), alignments[best].matched(recent[0], candidates[best])


def spacing(places: Floats) -> float:
    """The median distance from a plant to its nearest neighbour."""
    apart = np.linalg.norm(places[:, None] - places, axis=2) + np.diag([np.inf] * len(places))
    return float(np.median(apart.min(axis=1)))


def _hypothesis_score(
    recent: Any, candidate: Any, earlier: Any, density: float
) -> tuple[float, Alignment]:
    """The log-odds that the plant is the candidate, against a chance fit at this density."""
    alignment, missed = Alignment.by_odometry(recent[0]), np.log(1 - _SEEN_AGAIN)
    scores: list[float] = []
    used: list[int] = []
    for plant in recent:
        choices = earlier if scores else candidate
        offsets, covariance = alignment.predict(plant, choices)
        covariance = covariance + plant["covariance"] + choices["covariance"]
        area = 2 * np.pi * np.sqrt(np.linalg.det(covariance))
        fits = np.log(_SEEN_AGAIN / (area * density)) - squared_mahalanobis(offsets, covariance) / 2
        fits[np.isin(choices["id"], used) | (choices["last_seen"] >= plant["first_seen"])] = -np.inf
        best = fits.argmax()
        if scores and fits[best] < missed:
            scores.append(missed)
        else:
            scores.append(fits[best])
            used.append(choices["id"][best])
            alignment = alignment.matched(plant, choices[best])
        if sum(scores[1:]) < -_HOPELESS:
            break
    return sum(scores), alignment


def _density(places: Floats) -> float:
    """Plants per square metre of the strip that they stand in. A straight row has no pattern."""
    area = 12 * np.sqrt(abs(np.linalg.det(np.cov(places.T, bias=True))))  # as of a rectangle
    return 1 / max(min(area / len(places), spacing(places) ** 2), 1e-6)
