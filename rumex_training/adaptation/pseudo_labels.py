"""Sorts a teacher's detections into pseudo-labels, ignored leaves and background."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves
from rumex_training import recipe
from rumex_training.adaptation.consensus import Consensus
from rumex_training.labels.labels import Labels

_MIN_AGREEMENT = 0.7
# Frames are ranked by their best leaf's score. The mean over this top fraction of them estimates
# the teacher's score for a clearly visible dock in this field.
_TOP_FRAME_FRACTION = 0.2
_SURE, _DOUBTFUL = 0.66, 0.42  # fractions of that clear-dock score
_MIN_CLEAR_SCORE = 0.5  # a floor on that score: in a field below it, the top hits are likely grass
_ELLIPSE = np.column_stack([f(np.linspace(0, 2 * np.pi, 16, False)) for f in (np.cos, np.sin)]) / 2


@dataclass(frozen=True)
class Thresholds:
    sure: float
    doubtful: float

    @classmethod
    def of_field(cls, found: Iterable[Consensus], settings: recipe.TeacherSettings) -> "Thresholds":
        """Scales both thresholds by the teacher's top scores, which drop at unfamiliar sites."""
        best = np.sort([each.leaves.score.max(initial=0) for each in found])[::-1]
        top_scores = best[: max(round(_TOP_FRAME_FRACTION * len(best)), 1)]
        clear_score = max(float(top_scores.mean()), _MIN_CLEAR_SCORE)
        sure = _SURE * clear_score if settings.sure is None else settings.sure
        doubtful = sure * _DOUBTFUL / _SURE if settings.doubtful is None else settings.doubtful
        return cls(sure, doubtful)

    def pseudo_labels(self, found: Consensus) -> Labels:
        leaves, agreement = found.rows(found.leaves.score > self.doubtful)
        ignored = (leaves.score < self.sure) | (agreement < _MIN_AGREEMENT)
        return Labels(leaves, ignored, blade_outlines(leaves))


def blade_outlines(leaves: Leaves) -> tuple[Floats, ...]:
    """Approximates each blade by the ellipse in its box, for when a crop truncates the leaf."""
    return tuple(leaves.center[:, None] + _ELLIPSE @ (leaves.axes * leaves.sides[..., None]))
