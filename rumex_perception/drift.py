"""Notices when the scene is no longer the one that the model was adapted to."""

from collections import deque

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.scene import SceneStatistics, measure

_FEWEST, _WINDOW = 3, 10  # samples; a median over them lets a shadow or a bare patch pass
_LEAST_DEVIATION = 0.04  # of the mean: a short, even recording understates how a field varies


class DriftWatch:
    def __init__(self, expected: SceneStatistics) -> None:
        self.expected = expected
        self._samples: deque[dict[str, float]] = deque(maxlen=_WINDOW)

    def observe(self, image: RgbImage) -> None:
        self._samples.append(measure(image))

    def departures(self, limit: float) -> list[str]:
        """In words, the measures that lie over `limit` deviations from what was expected."""
        if len(self._samples) < _FEWEST:
            return []
        found = []
        for name, spread in self.expected:
            now = np.median([sample[name] for sample in self._samples])
            deviation = max(spread.deviation, _LEAST_DEVIATION * spread.mean)
            if abs(now - spread.mean) > limit * deviation:
                found.append(f"{name} is {now:.3g} and was {spread.mean:.3g}")
        return found
