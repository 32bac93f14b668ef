"""Plants that the robot has left behind, kept so that they get their ids back.

An id must never move to another plant. So a place alone counts only while the pose is sure to
well within the plants' spacing. Beyond that, a whole constellation of plants must match.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.mapping.alignment import Alignment
from rumex_perception.mapping.association import associate
from rumex_perception.mapping.constellation import match_constellation, spacing
from rumex_perception.mapping.landmark import Landmark
from rumex_perception.poses import transform_points

CAPACITY = 100_000  # passes over a plant
# A pose is sure if the root of its variances in x and y together is under this, in metres. Where
# plants stand far apart, it may be a share of their spacing, up to twice as much.
_SURE_POSE, _SURE_SHARE = 0.1, 0.1
_GNSS_ERROR = 0.04  # metres along each axis, between two passes in a frame that RTK corrects
_SEARCH_RADIUS = 1.5  # metres of drift that a constellation can overcome
_CANDIDATES, _CONSTELLATION = 8, 20  # earlier plants that are tried, and recent ones that must fit

_RECORD = np.dtype(
    [
        ("id", int),
        ("first_seen", float),
        ("last_seen", float),
        ("place", float, 2),
        ("covariance", float, (2, 2)),
        ("systematic", float, (3, 3)),
        ("random", float, (3, 3)),
        ("gnss_place", float, 2),  # in the fixed frame if GNSS corrects that, and else NaN
        ("leaps", float),
    ]
)


class PlantMemory:
    def __init__(self) -> None:
        self._records = np.zeros(CAPACITY, _RECORD)  # a ring, in which the oldest are overwritten
        self._places = np.zeros((2, CAPACITY), complex)  # both places again, for a quick search
        self._count = 0
        self._alignment: Alignment | None = None  # as of the last plant that was recognised

    def add(self, landmark: Landmark) -> None:
        record, row = _record_of(landmark), self._count % CAPACITY
        self._records[row], self._places[:, row] = record, _both_places(record)
        self._count += 1

    def recognise(self, landmark: Landmark, taken: Collection[int]) -> int | None:
        """The landmark's id on an earlier pass, if the pose is sure enough to tell."""
        plant = _record_of(landmark)
        earlier = self._near(plant, _SEARCH_RADIUS, taken)
        if not len(earlier):
            return None
        limit = np.clip(
            _SURE_SHARE * spacing(self._recent(plant)["place"]), _SURE_POSE, 2 * _SURE_POSE
        )
        for alignment in filter(None, (self._alignment, Alignment.by_odometry(plant))):
            if (
                row := _match(plant, earlier, *alignment.predict(plant, earlier), limit)
            ) is not None:
                self._alignment = alignment.matched(plant, earlier[row])
                return int(earlier["id"][row])
        variance = _GNSS_ERROR**2 + plant["leaps"] - earlier["leaps"]
        offsets = plant["gnss_place"] - earlier["gnss_place"]
        row = _match(plant, earlier, offsets, variance[:, None, None] * np.eye(2), limit)
        return None if row is None else int(earlier["id"][row])

    def recognise_constellation(self, landmark: Landmark, taken: Collection[int]) -> int | None:
        """The same, by how well the plants before this one fit around each candidate."""
        plant = _record_of(landmark)
        candidates = self._near(plant, _SEARCH_RADIUS, taken)
        _, pose_error = Alignment.by_odometry(plant).predict(plant, candidates)
        candidates = candidates[~is_sure(pose_error)][:_CANDIDATES]
        if not len(candidates):
            return None
        recent = self._recent(plant)
        extent = np.linalg.norm(recent["place"] - plant["place"], axis=1).max()
        match = match_constellation(
            recent, candidates, self._near(plant, extent + _SEARCH_RADIUS, ())
        )
        if match is None:
            return None
        old_id, self._alignment = match
        return old_id

    def _recent(self, plant: Any) -> Any:
        """The plant and those before it, the newest first, and each once."""
        rows = np.arange(self._count - 1, max(self._count - _CONSTELLATION, -1), -1)
        recent = np.concatenate([plant[None], self._records[rows % CAPACITY]])
        return recent[np.sort(np.unique(recent["id"], return_index=True)[1])]

    def _near(self, plant: Any, radius: float, taken: Collection[int]) -> Any:
        """Records from before the plant was first seen, the nearest first."""
        apart = np.fmin(*np.abs(self._places[:, : self._count] - _both_places(plant)[:, None]))
        rows = np.flatnonzero(apart < radius)
        records = self._records[rows[apart[rows].argsort()]]
        free = [plant_id not in taken for plant_id in records["id"].tolist()]
        return records[np.array(free, bool) & (records["last_seen"] < plant["first_seen"])]


def is_sure(pose_error: Floats, limit: float = _SURE_POSE) -> Any:
    return pose_error[..., 0, 0] + pose_error[..., 1, 1] < limit**2


def _match(
    plant: Any, earlier: Any, offsets: Floats, pose_error: Floats, limit: float
) -> int | None:
    offsets = np.where(is_sure(pose_error, limit)[:, None], offsets, np.nan)
    return associate(offsets[None], pose_error + plant["covariance"] + earlier["covariance"]).get(0)


def _record_of(landmark: Landmark) -> Any:
    root, state = landmark.root, landmark.last_seen
    corrected = state.reading.odom_from_base is not None
    gnss_place = transform_points(state.fixed_from_map, root.position)[:2] if corrected else np.nan
    times = landmark.first_seen, state.reading.stamp
    estimate = root.position[:2], root.covariance[:2, :2], *root.drift
    return np.array((landmark.id, *times, *estimate, gnss_place, state.leaps), _RECORD)


def _both_places(record: Any) -> Any:
    return np.array([complex(*record["place"]), complex(*record["gnss_place"])])
