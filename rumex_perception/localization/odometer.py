"""How far and how fast the camera has moved, and the ground that it has lately looked at."""

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import transform_points

_STRIDE = 0.02  # metres; the jitter of a parked robot's pose must not add up to a distance
_EDGE = 0.15  # metres inside the footprint from which a plant is in full view
_VIEW_WEIGHT, _VIEWS = 0.5, 16


class Odometer:
    def __init__(self) -> None:
        self.distance = 0.0
        self.interval = 0.0  # seconds since the frame before
        self.velocity: Floats = np.zeros(3)
        self._stamp: float | None = None
        self.position: Floats = np.zeros(3)
        self._last_stride: Floats = np.zeros(3)

    def advance(self, stamp: float, position: Floats) -> None:
        if self._stamp is None:
            self._last_stride = position
        else:
            self.interval = stamp - self._stamp
            self.velocity = (position - self.position) / self.interval
        self._stamp, self.position = stamp, position
        stride = float(np.linalg.norm(position - self._last_stride))
        if stride >= _STRIDE:
            self.distance += stride
            self._last_stride = position

    def follow(self, jump: Floats) -> None:
        self.position = transform_points(jump, self.position)
        self._last_stride = transform_points(jump, self._last_stride)


class RecentViews:
    """Footprints at even steps of weight, to tell how long a new plant had gone unseen."""

    def __init__(self) -> None:
        self._footprints: Floats = np.zeros((0, 4, 3))
        self._weight = 0.0

    def add(self, footprint: Floats, weight: float) -> None:
        self._weight += weight
        if self._weight >= _VIEW_WEIGHT:
            self._weight -= _VIEW_WEIGHT
            self._footprints = np.concatenate([self._footprints[1 - _VIEWS :], footprint[None]])

    def follow(self, jump: Floats) -> None:
        self._footprints = transform_points(jump, self._footprints)

    def weight_at(self, places: Floats) -> Floats:
        return _VIEW_WEIGHT * visibility(places[:, None], self._footprints).sum(axis=1)


def visibility(places: Floats, footprints: Floats) -> Floats:
    """0 outside a footprint, rising to 1 where its edge cuts off few of a plant's leaves."""
    edges = footprints[..., [1, 2, 3, 0], :2] - footprints[..., :2]
    offsets = places[..., None, :2] - footprints[..., :2]
    crossed = edges[..., 0] * offsets[..., 1] - edges[..., 1] * offsets[..., 0]
    inside = crossed / np.linalg.norm(edges, axis=-1).clip(1e-9)
    return (inside.min(axis=-1) / _EDGE).clip(0, 1)
