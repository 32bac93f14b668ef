"""Between probabilities and log-odds. SciPy has these too, but is slow to import."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_SUREST = 0.999  # a score of 0 or 1 would be infinite log-odds


def log_odds_of(probability: ArrayLike) -> Any:
    clipped = np.clip(probability, 1 - _SUREST, _SUREST)
    return np.log(clipped / (1 - clipped))


def probability_of(log_odds: ArrayLike) -> Any:
    return (1 + np.tanh(np.divide(log_odds, 2))) / 2


def shifted(probability: ArrayLike, log_odds: ArrayLike) -> Any:
    """The probability after new evidence of this many log-odds."""
    return probability_of(log_odds_of(probability) + log_odds)
