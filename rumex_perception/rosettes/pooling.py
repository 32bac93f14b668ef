"""Whether a rosette is there is shown by all its leaves together, the faint ones too."""

from dataclasses import replace

import numpy as np

from rumex_perception.leaves import Leaves
from rumex_perception.rosettes.plant_model import PlantModel
from rumex_perception.rosettes.votes import Votes
from rumex_perception.scores import log_odds_of, probability_of

_MODEL = PlantModel()


def pooled(leaves: Leaves, model: PlantModel = _MODEL) -> Leaves:
    """Raises each leaf's odds by those of the fainter leaves that vote for the same root.

    A lone leaf keeps its score, and the best leaf of a dense clump gets the whole clump's. A faint
    leaf gains nothing from a sure one beside it.
    """
    if len(leaves) < 2:
        return leaves
    votes, odds = Votes.cast_by(leaves, model), np.exp(log_odds_of(leaves.score))
    agreement = np.exp(-votes.squared_mahalanobis(votes.place) / (2 * model.pooling_spread**2))
    is_fainter = odds <= odds[:, None]
    total = (agreement * is_fainter) @ odds**model.pooling_power
    return replace(leaves, score=probability_of(np.log(total) / model.pooling_power))
