"""One plant, as the map knows it from one pass of the robot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from rumex_perception.arrays import Floats
from rumex_perception.mapping import existence
from rumex_perception.mapping.dead_reckoning import RobotState
from rumex_perception.mapping.drift import DriftTotals
from rumex_perception.mapping.views import ViewPool
from rumex_perception.poses import transform_points
from rumex_perception.rosettes import PlantModel, Rosettes


@dataclass(frozen=True, eq=False)
class RootEstimate:
    """What the pooled votes say about one rosette, in the map's frame."""

    position: Floats
    covariance: Floats  # 3 x 3, without the drift since it was seen
    drift: DriftTotals  # its mean over the views
    reach: float  # metres to the farthest tip, averaged over the views
    rosette_log_odds: float
    dock_log_odds: float
    sighted_weight: float  # of the views that show the root and have a vote for it

    @classmethod
    def of(
        cls, rosettes: Rosettes, row: int, pool: ViewPool, visibility: Floats, model: PlantModel
    ) -> RootEstimate:
        members, place = rosettes.members[row], rosettes.root[row]
        views, weights = pool.view_of_vote[members], pool.vote_weights[members]
        weights = weights / weights.sum()
        covariance = np.tensordot(weights, pool.errors[members], 1)
        covariance[:2, :2] += rosettes.covariance[row]

        view_shares = np.bincount(views, weights, len(pool.views))
        reaches = np.zeros(len(pool.views))
        np.maximum.at(reaches, views, np.linalg.norm(pool.votes.tip[members] - place, axis=1))
        return cls(
            np.array([*place, weights @ pool.heights[members]]),
            covariance,
            DriftTotals(*np.tensordot(view_shares, [view.state.drift for view in pool.views], 1)),
            float(view_shares @ reaches),
            existence.rosette_log_odds(pool, rosettes.evidence[row], visibility, model),
            existence.dock_log_odds(pool, members),
            float(pool.view_weights @ ((view_shares > 0) & (visibility > 0))),
        )

    @property
    def probability(self) -> float:
        """That a dock grows here."""
        return float(expit(self.rosette_log_odds) * expit(self.dock_log_odds))


@dataclass(eq=False)
class Landmark:
    id: int
    root: RootEstimate
    first_seen: float  # a frame's stamp
    last_seen: RobotState
    last_in_view: float  # the distance driven by then
    sightings: int = 0
    confirmed: bool = False  # it has been listed
    recognised: bool = False  # it has its id from an earlier pass

    def is_listed(self, threshold: float) -> bool:
        return self.confirmed and self.root.probability > threshold


@dataclass(frozen=True, eq=False)
class Tracks:
    """The listed plants as parallel arrays, in the fixed frame."""

    id: NDArray[np.int_]
    position: Floats  # N x 3
    covariance: Floats  # N x 3 x 3
    score: Floats  # the probability that a dock grows there
    reach: Floats  # metres from the root to the farthest tip

    @classmethod
    def of(cls, landmarks: Sequence[Landmark], now: RobotState) -> Tracks:
        roots, pose = [landmark.root for landmark in landmarks], now.fixed_from_map
        position = np.reshape([root.position for root in roots], (-1, 3))
        covariance = np.reshape([root.covariance for root in roots], (-1, 3, 3))
        drifts = np.reshape([root.drift for root in roots], (-1, 2, 3, 3))
        covariance[:, :2, :2] += now.drift.covariance_since(
            DriftTotals(*drifts.swapaxes(0, 1)), position
        )
        return cls(
            np.array([landmark.id for landmark in landmarks], int),
            transform_points(pose, position),
            pose[:3, :3] @ covariance @ pose[:3, :3].T,
            np.array([root.probability for root in roots]),
            np.array([root.reach for root in roots]),
        )

    def __len__(self) -> int:
        return len(self.id)
