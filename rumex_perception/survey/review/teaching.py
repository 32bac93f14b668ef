"""What a review's marks teach about the unmarked plants, and which of those to ask about next."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from rumex_perception.detector import Detector
from rumex_perception.scores import log_odds_of, shifted
from rumex_perception.species.learning import choose_questions
from rumex_perception.survey.merging import MappedPlant
from rumex_perception.survey.review.verdicts import Reviewed

_NO_GAIN = 1e-3  # log-odds; fitting marks that a model has already changes less
_BEYOND_DOUBT = 20.0  # log-odds


def apply_lesson(reviewed: Reviewed, before: Detector, after: Detector) -> Reviewed:
    """Scores the unmarked plants again. `before` surveyed them, and `after` has had the lesson."""
    assert before.second_look and after.second_look
    old, new = before.second_look.probe, after.second_look.probe
    old_threshold, new_threshold = log_odds_of([before.threshold, after.threshold])
    plants, crossed = list(reviewed.plants), set()
    marked_docks = _docks_known_only_by_marks(reviewed)
    for row, plant in enumerate(reviewed.plants):
        if (look := plant.look) is None:
            continue
        change = new.learnt_log_odds(look) - old.learnt_log_odds(look)
        old_margin = log_odds_of(plant.score) - old_threshold
        new_margin = log_odds_of(plant.score) + change - new_threshold
        if plant.listed:
            has_crossed = new_margin < min(old_margin - _NO_GAIN, 0)
        else:
            is_likely = new_margin > max(old_margin + _NO_GAIN, 0)
            has_crossed = is_likely and not _covers(plant, marked_docks)
        if has_crossed:
            crossed.add(row)
        if row not in reviewed.verdicts:
            plants[row] = replace(plant, score=float(shifted(plant.score, change)))
    return replace(reviewed, plants=plants, crossed=frozenset(crossed))


def questions_about(reviewed: Reviewed, detector: Detector) -> list[int]:
    """The rows of the unmarked plants that teach most, given the marks that `detector` has had."""
    looks = {
        row: look
        for row, plant in enumerate(reviewed.plants)
        if row not in reviewed.verdicts and (look := plant.look) is not None
    }
    if not looks or detector.second_look is None:
        return []
    rows, marks = list(looks), detector.second_look.probe.marks
    scores = [reviewed.plants[row].score for row in rows]
    margins = log_odds_of(scores) - log_odds_of(detector.threshold)
    chosen = choose_questions(
        [*looks.values(), *(mark.look for mark in marks)],
        np.r_[margins, np.full(len(marks), _BEYOND_DOUBT)],
        np.arange(len(rows) + len(marks)) >= len(rows),
    )
    return [rows[index] for index in chosen]


def _docks_known_only_by_marks(reviewed: Reviewed) -> KDTree:
    docks = [reviewed.plants[row] for row, said in reviewed.verdicts.items() if said == "dock"]
    return KDTree(np.reshape([plant.position for plant in docks if not plant.listed], (-1, 2)))


def _covers(plant: MappedPlant, places: KDTree) -> bool:
    """A tap on a near miss may be too far from its root to match it. It is still that plant."""
    return bool(places.query(plant.position)[0] < plant.diameter / 2)
