"""Fits a probe and the threshold to a user's marks, and chooses the plants to ask about.

The correction to a plant's log-odds is a Gaussian process over its look. So a mark changes
most the plants that look like it, and the process's constant term moves the threshold.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.scores import log_odds_of, probability_of
from rumex_perception.species.encoder import Look
from rumex_perception.species.probe import LearntMark, Probe, similarity

MOST_MARKS = 1000  # that a model keeps; the oldest go first
QUESTIONS = 20

_MARK_VARIANCE, _THRESHOLD_VARIANCE = 2.0, 0.1  # the priors, in squared log-odds
_SHARPNESS = 2.0  # true log-odds for each of the detector's, whose scores keep away from 0 and 1
# Marks of one kind can't show what the other kind looks like. So alone they reach only plants that
# are nearly the same, and leave the threshold. The reach grows with the rarer kind's share.
_LEAST_REACH, _FULL_REACH, _BALANCED_SHARE = 0.1, 0.5, 0.3
_FOLDS, _ITERATIONS = 10, 100
_MOST_CANDIDATES = 1500  # plants among which questions are chosen


class MarkTally(NamedTuple):
    """How many of the marked plants a model lists."""

    docks: int
    other_plants: int

    @classmethod
    def of(cls, listed: Bools, is_dock: Bools) -> MarkTally:
        return cls(int((listed & is_dock).sum()), int((listed & ~is_dock).sum()))


@dataclass(frozen=True)
class Lesson:
    """What came of some marks. The tallies cover only the marks that the model did not have."""

    probe: Probe
    threshold: float
    marked: MarkTally
    before: MarkTally
    after: MarkTally  # cross-validated: each plant is judged without its own mark

    @property
    def mistakes(self) -> tuple[int, int]:
        """Missed docks plus listed other plants, before and after."""
        before, after = (
            self.marked.docks - t.docks + t.other_plants for t in (self.before, self.after)
        )
        return before, after


def learn(probe: Probe, threshold: float, marks: Sequence[LearntMark]) -> Lesson:
    """Refits to these marks together with those that the probe has. A later verdict wins."""
    known = {(mark.key, mark.is_dock) for mark in probe.marks}
    marks = list({mark.key: mark for mark in (*probe.marks, *marks)}.values())[-MOST_MARKS:]
    looks = [mark.look for mark in marks]
    is_dock = np.array([mark.is_dock for mark in marks])
    unlearnt_threshold = log_odds_of(threshold) - probe.threshold_shift
    margins = np.array([mark.log_odds for mark in marks]) - unlearnt_threshold
    reach = _LEAST_REACH + (_FULL_REACH - _LEAST_REACH) * _balance(is_dock)
    kernel = _MARK_VARIANCE * similarity(looks, looks, reach)

    weights, shift = _fit(kernel, margins, is_dock)
    weighted = tuple(
        mark.model_copy(update={"weight": float(_MARK_VARIANCE * weight)})
        for mark, weight in zip(marks, weights, strict=True)
    )
    is_new = np.array([(mark.key, mark.is_dock) not in known for mark in marks])
    before = margins - probe.threshold_shift + [probe.learnt_log_odds(each) for each in looks]
    after = _cross_validated(kernel, margins, is_dock)
    return Lesson(
        probe.model_copy(update={"marks": weighted, "mark_reach": reach, "threshold_shift": shift}),
        float(probability_of(unlearnt_threshold + shift)),
        *(MarkTally.of(is_new & listed, is_dock) for listed in (is_new, before > 0, after > 0)),
    )


def choose_questions(looks: Sequence[Look], margins: Floats, marked: Bools) -> list[int]:
    """The rows of the unmarked plants whose marks would teach most about all the others.

    `margins` are the plants' log-odds above the threshold. Each choice is the one that removes the
    most variance, given the marks and the choices before it. Doubtful plants weigh most.
    """
    if not looks:
        return []
    unmarked = np.random.default_rng(0).permutation(np.flatnonzero(~marked))
    rows = np.sort(np.r_[unmarked[:_MOST_CANDIDATES], np.flatnonzero(marked)[-MOST_MARKS:]])
    candidates = [looks[row] for row in rows]
    covariance = _MARK_VARIANCE * similarity(candidates, candidates, _FULL_REACH)
    probability = probability_of(margins[rows])
    doubt, noise = probability * (1 - probability), 4 / _SHARPNESS**2
    is_open = ~marked[rows]
    given = covariance[~is_open]
    covariance -= given.T @ np.linalg.solve(given[:, ~is_open] + noise * np.eye(len(given)), given)
    chosen = []
    for _ in range(min(QUESTIONS, is_open.sum())):
        gains = covariance**2 @ doubt / (covariance.diagonal() + noise)
        best = int(np.where(is_open, gains, -np.inf).argmax())
        covariance -= np.outer(covariance[best], covariance[best]) / (
            covariance[best, best] + noise
        )
        is_open[best] = False
        chosen.append(int(rows[best]))
    return chosen


def _balance(is_dock: Bools) -> float:
    """0 if all the marks are of one kind, and 1 if there are enough of both."""
    rarer = min(is_dock.sum(), (~is_dock).sum())
    return float(min(rarer / max(len(is_dock), 1) / _BALANCED_SHARE, 1))


def _fit(kernel: Floats, margins: Floats, is_dock: Bools) -> tuple[Floats, float]:
    """Returns each mark's weight and the threshold's shift, at the posterior's mode."""
    constant = _THRESHOLD_VARIANCE * _balance(is_dock)
    kernel, weights = kernel + constant, np.zeros(len(margins))
    # The logistic's curvature is at most a quarter. Using that bound, every step is an improvement.
    curvature = _SHARPNESS**2 / 4
    step = np.linalg.inv(np.eye(len(margins)) + curvature * kernel)
    for _ in range(_ITERATIONS):
        probability = probability_of(_SHARPNESS * (margins + kernel @ weights))
        weights += step @ (_SHARPNESS * (is_dock - probability) - weights)
    return weights, float(-constant * weights.sum())


def _cross_validated(kernel: Floats, margins: Floats, is_dock: Bools) -> Floats:
    """Each mark's margin after a fit that left it out."""
    folds, judged = np.arange(len(margins)) % _FOLDS, margins.copy()
    for fold in np.unique(folds):
        held, kept = folds == fold, folds != fold
        weights, shift = _fit(kernel[np.ix_(kept, kept)], margins[kept], is_dock[kept])
        judged[held] += kernel[np.ix_(held, kept)] @ weights - shift
    return judged
