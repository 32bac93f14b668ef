"""A run's progress, and the learning rate schedule."""

import math
from dataclasses import dataclass

from rumex_training.recipe import OptimizerSettings

_LAST_RATE = 0.02  # the final learning rate, as a fraction of the peak


@dataclass(frozen=True)
class Budget:
    """A run ends at whichever limit comes first, and its schedule stretches to that limit."""

    steps: float = math.inf
    seconds: float = math.inf

    def progress(self, steps: int, seconds: float) -> float:
        return min(max(steps / self.steps, seconds / self.seconds), 1.0)


def rate_factor(progress: float, settings: OptimizerSettings) -> float:
    warmup_factor = min(0.05 + progress / settings.warmup, 1) if settings.warmup else 1
    if settings.halvings is not None:
        return warmup_factor * 0.5 ** sum(progress >= halving for halving in settings.halvings)
    return warmup_factor * (_LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2)
