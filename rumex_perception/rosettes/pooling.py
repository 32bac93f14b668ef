"""Whether a rosette is there is shown by all its leaves together, the faint ones too."""

from dataclasses import replace

import numpy as np

from rumex_perception.leaves import Leaves
from rumex_perception.rosettes.plant_model import PlantModel
from rumex_perception.rosettes.votes import Votes
from rumex_perception.scores import log_odds_of, probability_of

_MODEL = PlantModel()
_SAME_ROSETTE = 0.3  # the agreement between two votes, from 0 to 1


def pooled(leaves: Leaves, model: PlantModel = _MODEL) -> Leaves:
    """Raises the odds of each rosette's best leaf by those of the leaves that vote for its root.

    So a dense clump of faint leaves scores as one sure leaf does. Other leaves keep their scores.
    """
    if len(leaves) < 2:
        return leaves
    votes, odds = Votes.cast_by(leaves, model), np.exp(log_odds_of(leaves.score))
    agreement = np.exp(-votes.squared_mahalanobis(votes.place) / (2 * model.pooling_spread**2))
    rank = (-odds).argsort(kind="stable").argsort()
    is_surer = rank < rank[:, None]
    total = (agreement * ~is_surer) @ odds**model.pooling_power
    is_best = (agreement * is_surer).max(axis=1) < _SAME_ROSETTE
    raised = probability_of(np.log(total) / model.pooling_power)
    return replace(leaves, score=np.where(is_best, raised, leaves.score))
