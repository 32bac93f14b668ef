"""Reads the cells around points on a map.

x and y are separate tensors with the points on the last axis, since runtimes are slow when the last
axis is short.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from rumex_training.network.fast.layout import STRIDE


@dataclass(frozen=True)
class Neighbours:
    """Each field is B x 1 x cells x N."""

    index: Tensor  # into a flattened map
    x: Tensor  # the cells' centres, in pixels
    y: Tensor

    @classmethod
    def of(cls, points: Tensor, shape: Sequence[int], radius: int) -> "Neighbours":
        """The cells around B x N x 2 points, clamped to the map's border."""
        steps = range(-radius, radius + 1)
        window = points.new_tensor([(x, y) for y in steps for x in steps])
        own = (points / STRIDE).floor()

        def along(axis: int, count: int) -> Tensor:
            cells = own[:, None, None, :, axis] + window[:, axis, None]
            return cells.clamp(min=0).minimum(cells.new_ones(()) * count - 1)

        rows, columns = shape
        x, y = along(0, columns), along(1, rows)
        index = y * columns + x
        index = torch.where(index >= 0, index, 0.0)  # a NaN point must not index out of bounds
        return cls(index.long(), (x + 0.5) * STRIDE, (y + 0.5) * STRIDE)

    def read(self, maps: Tensor, layers: Tensor | None = None) -> Tensor:
        """Gathers B x C x cells x N values from `maps`.

        With `layers`, which gives each point's layer, `maps` is B x C x layers x H x W.
        """
        index = (
            self.index
            if layers is None
            else self.index + layers * (maps.shape[-2] * maps.shape[-1])
        )
        values = maps.flatten(2).gather(2, index.flatten(2).expand(-1, maps.shape[1], -1))
        return values.unflatten(2, index.shape[2:])
