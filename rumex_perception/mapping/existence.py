"""Two answers for each plant: is a rosette there, and is it dock?"""

import numpy as np
from scipy.special import logit

from rumex_perception.arrays import Bools, Floats
from rumex_perception.mapping.views import ViewPool
from rumex_perception.rosettes import PlantModel

_SUREST = 0.999  # a score of 1 would be infinite log-odds


def rosette_log_odds(
    pool: ViewPool, evidence: Floats, visibility: Floats, model: PlantModel
) -> float:
    """Views with votes for the rosette raise it, and views of its place without any lower it.

    `evidence` has a value for each of the pool's votes, and `visibility` one for each view.
    """
    by_view = np.bincount(pool.view_of_vote, evidence, len(pool.views)).clip(max=model.view_limit)
    weights = pool.view_weights * visibility
    # Views repeat each other's errors, so many of them are no surer than their mean.
    return float(model.confidence * weights @ (by_view - model.rosette_cost) / (weights.sum() + 1))


def dock_log_odds(pool: ViewPool, members: Bools) -> float:
    """The detector's own answer: the score of the rosette's best leaf, averaged over the views."""
    best = np.zeros(len(pool.views))
    np.maximum.at(best, pool.view_of_vote[members], pool.votes.score[members])
    return float(logit(min(np.average(best, weights=pool.view_weights * (best > 0)), _SUREST)))
