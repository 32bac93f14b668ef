"""Modulated deformable convolution (DCNv2), and two forms of it that export.

TensorRT needs a plugin for DeformConv and ONNX Runtime 1.23 lacks it; both have GridSample.
Positions are (x, y) in cells, with whole numbers at the cells' centres.
"""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import deform_conv2d

Reader = Callable[[Tensor], Tensor]  # positions, B x N x K x 2 -> values, B x C x N x K


class DeformableConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, side: int, *, bias: bool) -> None:
        super().__init__()
        self.side, self.taps = side, side * side
        self.offset = nn.Conv2d(inputs, 2 * self.taps, side, padding=side // 2)  # y, x for each tap
        self.mask = nn.Conv2d(inputs, self.taps, side, padding=side // 2)
        self.kernel = nn.Conv2d(inputs, outputs, side, bias=bias)

    def forward(self, features: Tensor) -> Tensor:
        # On a CPU, torchvision's kernel has a slow backward pass and no bfloat16.
        if features.is_cpu and (self.training or torch.is_autocast_enabled("cpu")):
            return self.everywhere(features)
        offset, mask = self.offset(features), 2 * self.mask(features).sigmoid()
        weight, bias = self.kernel.weight, self.kernel.bias
        return deform_conv2d(features, offset, weight, bias, padding=self.side // 2, mask=mask)

    def everywhere(self, features: Tensor) -> Tensor:
        """Computes `forward` with GridSample.

        Sampling is linear and slow, so each tap's weights are applied first, which leaves fewer
        channels to sample.
        """
        batch, inputs, height, width = features.shape
        by_tap = self.kernel.weight.permute(2, 3, 0, 1).reshape(-1, inputs, 1, 1)
        projected = functional.conv2d(features, by_tap).reshape(
            batch * self.taps, -1, height, width
        )
        offset = self.offset(features).unflatten(1, (self.taps, 2))
        regular = cell_grid(features) + self._tap_positions(features)[:, None, None]
        positions = regular + _as_xy(offset.permute(0, 1, 3, 4, 2))
        sampled = read_map(projected, positions.flatten(0, 1)).unflatten(0, (batch, self.taps))
        result = (sampled * (2 * self.mask(features).sigmoid())[:, :, None]).sum(dim=1)
        return result if self.kernel.bias is None else result + self.kernel.bias[:, None, None]

    def at(self, read: Reader, cells: Tensor) -> Tensor:
        """Computes `forward` at B x N x 2 cells of the map that `read` samples: B x N x C."""
        regular = cells[:, :, None] + self._tap_positions(cells)
        patches = read(regular)
        offset = _as_xy(_convolve(self.offset, patches).unflatten(-1, (self.taps, 2)))
        mask = 2 * _convolve(self.mask, patches).sigmoid()
        return _convolve(self.kernel, read(regular + offset) * mask[:, None])

    def _tap_positions(self, like: Tensor) -> Tensor:
        steps = range(-(self.side // 2), self.side // 2 + 1)
        return like.new_tensor([(x, y) for y in steps for x in steps])


class DeformableHead(nn.Sequential):
    """A 3x3 and a 1x1 deformable layer, with a ReLU between."""

    def __init__(self, channels: int, outputs: int) -> None:
        first = DeformableConv(channels, channels, 3, bias=True)
        super().__init__(first, nn.ReLU(), DeformableConv(channels, outputs, 1, bias=True))

    def at(self, features: Tensor, cells: Tensor) -> Tensor:
        """The head at a few cells, B x N x 2 -> B x N x C, without computing its hidden map."""
        first, second = cast(DeformableConv, self[0]), cast(DeformableConv, self[2])
        last_cell = features.new_tensor([features.shape[3] - 1, features.shape[2] - 1])

        def read_hidden(positions: Tensor) -> Tensor:
            corners = positions.floor() + positions.new_tensor([(0, 0), (1, 0), (0, 1), (1, 1)])
            shares = (1 - (corners - positions).abs()) * ((corners >= 0) & (corners <= last_cell))
            hidden = first.at(lambda at: read_map(features, at), corners.flatten(1, 2)).relu()
            by_corner = hidden.transpose(1, 2).unflatten(2, (-1, 4))
            return (by_corner * (shares[..., 0] * shares[..., 1])[:, None]).sum(-1, keepdim=True)

        return second.at(read_hidden, cells)


def cell_grid(features: Tensor) -> Tensor:
    """Each cell's position, H x W x 2."""
    ys, xs = (torch.arange(side).to(features) for side in features.shape[-2:])
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=-1)


def read_map(features: Tensor, positions: Tensor) -> Tensor:
    """Samples a map bilinearly, with zeros outside it."""
    scale = positions.new_tensor([2 / features.shape[3], 2 / features.shape[2]])
    return functional.grid_sample(features, (positions + 0.5) * scale - 1, align_corners=False)


def _as_xy(offset: Tensor) -> Tensor:
    return torch.cat([offset[..., 1:], offset[..., :1]], dim=-1)


def _convolve(layer: nn.Conv2d, patches: Tensor) -> Tensor:
    return functional.linear(
        patches.transpose(1, 2).flatten(2), layer.weight.flatten(1), layer.bias
    )
