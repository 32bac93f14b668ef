"""One plant, as the map knows it from one pass of the robot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit

from rumex_perception.arrays import Floats
from rumex_perception.mapping import existence
from rumex_perception.mapping.dead_reckoning import RobotState
from rumex_perception.mapping.drift import DriftTotals
from rumex_perception.mapping.species import SpeciesEvidence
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
    dock_log_odds: float  # by the first look alone
    sighted_weight: float  # of the views that show the root and have a vote for it

    def probability(self, looks_log_odds: float = 0.0) -> float:
        """That a dock grows here, given what second looks add to the first."""
        return float(expit(self.rosette_log_odds) * expit(self.dock_log_odds + looks_log_odds))


def estimate_roots(
    rosettes: Rosettes, pool: ViewPool, visibility: Floats, model: PlantModel
) -> list[RootEstimate]:
    """`visibility` has a row for each rosette and a column for each view."""
    weights = rosettes.members * pool.vote_weights
    weights /= weights.sum(axis=1, keepdims=True)
    view_shares = pool.sum_by_view(weights)
    covariances = np.tensordot(weights, pool.errors, 1)
    covariances[:, :2, :2] += rosettes.covariance
    drifts = np.tensordot(view_shares, [view.state.drift for view in pool.views], 1)
    reaches = pool.max_by_view(rosettes.members * cdist(rosettes.root, pool.votes.tip))
    columns = (
        np.column_stack([rosettes.root, weights @ pool.heights]),
        covariances,
        [DriftTotals(*drift) for drift in drifts],
        (view_shares * reaches).sum(axis=1).tolist(),
        existence.rosette_log_odds(pool, rosettes, visibility, model).tolist(),
        existence.dock_log_odds(pool, rosettes).tolist(),
        (((view_shares > 0) & (visibility > 0)) @ pool.view_weights).tolist(),
    )
    return [RootEstimate(*row) for row in zip(*columns, strict=True)]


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

    species: SpeciesEvidence = field(default_factory=SpeciesEvidence)

    @property
    def probability(self) -> float:
        """That a rosette is here, and that it is dock."""
        return self.root.probability(self.species.log_odds)

    def is_listed(self, threshold: float) -> bool:
        return self.confirmed and self.probability > threshold


def places_of(landmarks: Sequence[Landmark]) -> Floats:
    return np.reshape([each.root.position[:2] for each in landmarks], (-1, 2))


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
            np.array([landmark.probability for landmark in landmarks]),
            np.array([root.reach for root in roots]),
        )

    def __len__(self) -> int:
        return len(self.id)
