"""How far and how fast the camera has moved."""

import numpy as np

from rumex_perception.arrays import Floats

_STRIDE = 0.02  # metres; the jitter of a parked robot's pose must not add up to a distance


class Odometer:
    def __init__(self) -> None:
        self.distance = 0.0
        self.velocity: Floats = np.zeros(3)
        self._last: tuple[float, Floats] | None = None
        self._last_stride: Floats = np.zeros(3)

    def advance(self, seconds: float, position: Floats) -> None:
        if self._last is None:
            self._last_stride = position
        elif seconds > self._last[0]:
            self.velocity = (position - self._last[1]) / (seconds - self._last[0])
        self._last = seconds, position
        stride = float(np.linalg.norm(position - self._last_stride))
        if stride >= _STRIDE:
            self.distance += stride
            self._last_stride = position
