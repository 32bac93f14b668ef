"""Two answers for each plant: is a rosette there, and is it dock?"""

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.views import ViewPool
from rumex_perception.rosettes import PlantModel, Rosettes
from rumex_perception.scores import log_odds_of


def rosette_log_odds(
    pool: ViewPool, rosettes: Rosettes, visibility: Floats, model: PlantModel
) -> Floats:
    """Views with votes for a rosette raise it, and views of its place without any lower it.

    `visibility` has a row for each rosette and a column for each view.
    """
    by_view = np.minimum(pool.sum_by_view(rosettes.evidence), model.view_limit)
    weights = pool.view_weights * visibility
    total = (weights * (by_view - model.rosette_cost)).sum(axis=1)
    # Views repeat each other's errors, so many of them are no surer than their mean.
    return model.confidence * total / (weights.sum(axis=1) + 1)


def dock_log_odds(pool: ViewPool, rosettes: Rosettes) -> Floats:
    """The first look's answer: the score of a rosette's best leaf, averaged over the views."""
    best = pool.max_by_view(rosettes.members * pool.votes.score)
    mean = np.average(best, axis=1, weights=pool.view_weights * (best > 0))
    return np.asarray(log_odds_of(mean))
