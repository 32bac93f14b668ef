"""Replacements for functions that torch exports with operators or types that TensorRT lacks."""

import math

import torch
from torch import Tensor


def atan2(y: Tensor, x: Tensor) -> Tensor:
    angle = torch.atan(y / torch.where(x.abs() < 1e-20, 1e-20, x))
    return torch.where(x <= -1e-20, angle + torch.where(y < 0, -math.pi, math.pi), angle)


def column_and_row(index: Tensor, columns: int) -> Tensor:
    """Converts indices into a flattened map to (column, row) floats on a new last axis."""
    index = index.float()
    row = ((index + 0.5) / columns).floor()
    return torch.stack([index - row * columns, row], dim=-1)
