"""`Leaves`, the array type that holds detections and labels throughout the project.

Coordinates are continuous pixels: (0, 0) is the image's top left corner, so the first pixel's
centre is (0.5, 0.5). Angles are radians, atan2(dy, dx) with y down, towards the leaf's tip.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from rumex_perception.arrays import Bools, Floats

KEYPOINTS = 8
STEM_END, BASE, TIP = 0, 3, 7

_CORNERS = np.array([(1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2
_ROW_SHAPES = {"center": (2,), "keypoints": (KEYPOINTS, 2)}


@dataclass(frozen=True, eq=False)
class Leaves:
    """Parallel arrays, one row per leaf. The box holds the blade alone.

    Keypoints 0-2 run up the stem, 3 is the blade's base, 4-6 follow the main vein and 7 is the
    tip. Without a visible stem, 0-2 repeat the base.
    """

    score: Floats
    center: Floats
    length: Floats
    width: Floats
    angle: Floats
    keypoints: Floats
    has_stem: Bools

    def __post_init__(self) -> None:
        count = len(self.score)
        for name, given in self.columns().items():
            column = np.asarray(given, dtype=bool if name == "has_stem" else np.float64)
            shape = (count, *_ROW_SHAPES.get(name, ()))
            if column.size == count == 0:
                column = column.reshape(shape)
            if column.shape != shape:
                raise ValueError(f"{name} has shape {column.shape}, expected {shape}")
            if np.count_nonzero(np.isfinite(column)) < column.size:  # quicker than `all`
                raise ValueError(f"{name} holds values that are not finite")
            object.__setattr__(self, name, column)

    @classmethod
    def empty(cls) -> Leaves:
        return cls.concatenate([])

    @classmethod
    def concatenate(cls, parts: Sequence[Leaves]) -> Leaves:
        columns: dict[str, Any] = {
            field.name: np.concatenate([getattr(part, field.name) for part in parts] or [[]])
            for field in fields(cls)
        }
        return cls(**columns)

    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: Any) -> Leaves:
        """Select by mask, slice, list of indices or one index."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        subset = object.__new__(Leaves)  # skips validation, which these rows have already passed
        vars(subset).update({name: column[chosen] for name, column in self.columns().items()})
        return subset

    def above(self, threshold: float) -> Leaves:
        return self[self.score > threshold]

    @property
    def direction(self) -> Floats:
        """Unit vectors from base to tip, N x 2."""
        return np.array([np.cos(self.angle), np.sin(self.angle)]).T

    @property
    def axes(self) -> Floats:
        """Each box's unit vectors along and across the blade, N x 2 x 2."""
        return axes_along(self.angle)

    @property
    def sides(self) -> Floats:
        """Length and width, N x 2."""
        return np.column_stack([self.length, self.width])

    @property
    def corners(self) -> Floats:
        """Each box's corners, N x 4 x 2, in order around it and starting with the tip's two."""
        return self.center[:, None] + _CORNERS @ (self.axes * self.sides[..., None])

    def transformed(self, matrix: Floats) -> Leaves:
        """Applies a 2 x 3 similarity: translation, rotation, reflection and uniform scaling."""
        linear, shift = matrix[:2, :2], matrix[:2, 2]
        (a, b), (c, d) = linear.tolist()
        scale = abs(a * d - b * c) ** 0.5
        direction = self.direction @ linear.T
        return replace(
            self,
            center=self.center @ linear.T + shift,
            length=self.length * scale,
            width=self.width * scale,
            angle=np.arctan2(direction[:, 1], direction[:, 0]),
            keypoints=self.keypoints @ linear.T + shift,
        )


def axes_along(angle: Floats | float) -> Floats:
    """For each angle, a 2 x 2 matrix whose rows are the unit vectors along it and across it."""
    cos, sin = np.cos(angle), np.sin(angle)
    axes = np.empty((*cos.shape, 2, 2))
    axes[..., 0, 0], axes[..., 0, 1], axes[..., 1, 0], axes[..., 1, 1] = cos, sin, -sin, cos
    return axes
