"""How the plants of an earlier pass lie against those of this one.

This is a Kalman filter over the drift between the two passes. Its state is odometry's three steady
errors and the random twist. Each plant that is recognised updates it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.drift import displacement_by_twist


@dataclass(frozen=True, eq=False)
class Alignment:
    """`plant` and `earlier` are the memory's records. `earlier` may be an array of them."""

    mean: Floats
    covariance: Floats
    # The totals of random drift, on this pass and the earlier one, at which the twist holds.
    anchor: tuple[Floats, Floats]

    @classmethod
    def by_odometry(cls, plant: Any) -> Alignment:
        """The alignment before any plant has been recognised."""
        return cls(np.zeros(6), np.diag([1.0, 1, 1, 0, 0, 0]), (plant["random"], plant["random"]))

    def predict(self, plant: Any, earlier: Any) -> tuple[Floats, Floats]:
        """The innovation if `plant` is `earlier`, and the covariance that the pose gives it."""
        jacobian, covariance = self._linearised(plant, earlier)
        innovation = plant["place"] - earlier["place"] - jacobian @ self.mean
        return innovation, jacobian @ covariance @ np.swapaxes(jacobian, -1, -2)

    def matched(self, plant: Any, earlier: Any) -> Alignment:
        jacobian, covariance = self._linearised(plant, earlier)
        innovation, pose_error = self.predict(plant, earlier)
        total = pose_error + plant["covariance"] + earlier["covariance"]
        gain = covariance @ jacobian.T @ np.linalg.inv(total)
        anchor = plant["random"].copy(), earlier["random"].copy()
        return Alignment(self.mean + gain @ innovation, covariance - gain @ total @ gain.T, anchor)

    def _linearised(self, plant: Any, earlier: Any) -> tuple[Floats, Floats]:
        """The Jacobian of the pair's offset, and the state's covariance moved on to this pair."""
        by_twist = displacement_by_twist((plant["place"] + earlier["place"]) / 2)
        by_errors = by_twist @ (plant["systematic"] - earlier["systematic"])
        covariance = np.tile(self.covariance, (*np.shape(earlier), 1, 1))
        for record, anchor in zip((plant, earlier), self.anchor, strict=True):
            between = record["random"] - anchor  # negative if the record came before the anchor
            covariance[..., 3:, 3:] += between * np.sign(between[..., :1, :1])
        return np.concatenate([by_errors, by_twist], axis=-1), covariance
