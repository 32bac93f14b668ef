"""Which of a teacher's leaves are taught, which are ignored, and which are background."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves
from rumex_training import recipe
from rumex_training.adaptation.consensus import Consensus
from rumex_training.labels.labels import Labels

_LEAST_AGREEMENT = 0.7
_CLEAREST = 0.2  # the share of frames whose best leaves show what the teacher scores a dock
_SURE, _DOUBTFUL = 0.66, 0.42  # of that score
_LOWEST_CLEAR = 0.5  # below it, the best that a field has to offer is probably grass
_ELLIPSE = np.column_stack([f(np.linspace(0, 2 * np.pi, 16, False)) for f in (np.cos, np.sin)]) / 2


@dataclass(frozen=True)
class Thresholds:
    sure: float
    doubtful: float

    @classmethod
    def of_field(cls, found: Iterable[Consensus], settings: recipe.TeacherSettings) -> "Thresholds":
        """A teacher is less sure of everything at a strange site, so both go by its best scores."""
        best = np.sort([each.leaves.score.max(initial=0) for each in found])[::-1]
        clear = max(float(best[: max(round(_CLEAREST * len(best)), 1)].mean()), _LOWEST_CLEAR)
        sure = _SURE * clear if settings.sure is None else settings.sure
        doubtful = sure * _DOUBTFUL / _SURE if settings.doubtful is None else settings.doubtful
        return cls(sure, doubtful)

    def pseudo_labels(self, found: Consensus) -> Labels:
        leaves, agreement = found.rows(found.leaves.score > self.doubtful)
        ignored = (leaves.score < self.sure) | (agreement < _LEAST_AGREEMENT)
        return Labels(leaves, ignored, blade_outlines(leaves))


def blade_outlines(leaves: Leaves) -> tuple[Floats, ...]:
    """A blade fills its box about as an ellipse does, which matters where a crop cuts it."""
    return tuple(leaves.center[:, None] + _ELLIPSE @ (leaves.axes * leaves.sides[..., None]))
