"""A dock is a rosette, so each leaf points back at the root. That is the leaf's vote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import STEM_END, TIP, Leaves, axes_along
from rumex_perception.rosettes.plant_model import PlantModel

_MID_VEIN = 5
_NEIGHBOURHOOD = 0.75  # blade lengths within which two votes are probably for the same root


@dataclass(frozen=True, eq=False)
class Votes:
    """Parallel arrays, one row per leaf."""

    place: Floats  # N x 2: where the leaf expects its root
    covariance: Floats  # N x 2 x 2
    center: Floats  # N x 2, of the blade
    tip: Floats  # N x 2
    length: Floats
    score: Floats

    @classmethod
    def cast_by(cls, leaves: Leaves, model: PlantModel) -> Votes:
        lowest = leaves.keypoints[:, STEM_END]
        # Adding the box's unit axis settles the direction when the two keypoints coincide.
        backwards = lowest - leaves.keypoints[:, _MID_VEIN] - leaves.direction
        axes = axes_along(np.arctan2(backwards[:, 1], backwards[:, 0]))
        shape = np.where(leaves.has_stem[:, None], model.with_stem, model.without_stem)
        place = lowest + (shape[:, 0] * leaves.length)[:, None] * axes[:, 0]
        # A young leaf points no better for being short, so errors scale with the longest nearby.
        apart = np.linalg.norm(place[:, None] - place, axis=2)
        longest = (leaves.length * (apart < _NEIGHBOURHOOD * leaves.length)).max(axis=1, initial=1)
        spread = axes * (shape[:, 1:] * longest[:, None])[..., None]
        covariance = spread.transpose(0, 2, 1) @ spread
        tip, score = leaves.keypoints[:, TIP], leaves.score.clip(1e-3, 1)
        return cls(place, covariance, leaves.center, tip, leaves.length, score)

    @classmethod
    def concatenate(cls, parts: Sequence[Votes]) -> Votes:
        parts = parts or [cls.cast_by(Leaves.empty(), PlantModel())]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.score)

    def __getitem__(self, rows: Any) -> Votes:
        return Votes(*(getattr(self, field.name)[rows] for field in fields(self)))

    def transformed(self, linear: Floats, shift: Floats) -> Votes:
        """Applies an affine map, such as the one from pixels to the ground around a root."""
        place, center, tip = np.stack([self.place, self.center, self.tip]) @ linear.T + shift
        scale = abs(linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]) ** 0.5
        covariance = linear @ self.covariance @ linear.T
        return Votes(place, covariance, center, tip, scale * self.length, self.score)

    @cached_property
    def quadratic_form(self) -> Floats:
        """N x 9: the 3 x 3 matrices that take (x, y, 1) to its squared Mahalanobis distance."""
        to_offset = np.zeros((len(self), 2, 3))
        to_offset[:, :, :2], to_offset[:, :, 2] = np.eye(2), -self.place
        forms = to_offset.transpose(0, 2, 1) @ np.linalg.inv(self.covariance) @ to_offset
        return forms.reshape(-1, 9)

    def squared_mahalanobis(self, roots: Floats) -> Floats:
        """One row for each root, and one column for each vote."""
        points = np.ones((len(roots), 3))
        points[:, :2] = roots
        return (points[:, :, None] * points[:, None]).reshape(-1, 9) @ self.quadratic_form.T
