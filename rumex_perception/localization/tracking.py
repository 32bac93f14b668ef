"""Plants in the fixed frame, each with a lasting id, from their measurements frame by frame.

Evidence is weighed by time and distance, so that it is the same at any frame rate: a weight of 1
is `confirm_time` or `confirm_distance`, whichever passes first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.measurements import (
    GATE,
    Measurements,
    Tracks,
    squared_mahalanobis,
)
from rumex_perception.localization.memory import PlantMemory
from rumex_perception.localization.odometer import Odometer, RecentViews, visibility
from rumex_perception.localization.settings import LocalizerSettings
from rumex_perception.poses import transform_points

_SAME_PLANT = 6.0  # two tracks within this squared Mahalanobis distance by each one's own are one
_AVERAGED = 60  # sightings; a long stop must not outweigh all later views
_FADING = 1.0  # metres of driving over which earlier sightings give way to new ones
_MOST_DRIFT = 0.06  # metres of deviation in a gate, or an old id would claim any new plant
_FRAME_WEIGHT = (0.001, 0.5)  # the least and the most; no single frame confirms a plant
_PRESENCE_SPAN = 10.0  # the weight over which presence is averaged
_PRESENT, _ABSENT = 0.4, 0.3  # the presence that confirms a plant, and that withdraws it
_LOST = 2.0  # weight without a sighting
_TOOL_MARGIN = 0.25  # metres past the tool, for its size and the root's error
_RANGE = 10.0  # metres from the camera
_OWN_ROSETTE = 3.6  # the spread of leaves that sets a plant apart from one that it fully overlaps
_TOUCHING = 0.2  # of two plants' reaches together; neighbours' tips may overlap this much
# A lone broad leaf is often no dock's, so a plant with so little spread needs this high a score.
_LONE_SPREAD, _LONE_SCORE = 0.8, 0.75
_TRAITS = "score", "reach", "foliage", "spread"
_TRACK = np.dtype(
    [
        ("id", int),
        ("position", float, 3),
        ("information", float, (3, 3)),
        ("score", float),
        ("reach", float),
        ("foliage", float),
        ("spread", float),
        ("sightings", int),
        ("averaged", float),  # how many sightings the estimate stands for
        ("first_seen", float),  # stamps
        ("last_seen", float),
        ("mean_distance", float),  # the odometer's mean reading over the sightings
        ("last_distance", float),
        ("seen", float),  # the weight of the frames with a sighting
        ("in_view", float),  # and of all those in which it was in view
        ("presence", float),  # the share of those with a sighting
        ("idle", float),  # the weight of all frames since the last sighting
        ("confirmed", bool),
        ("known", bool),  # whether the memory holds it, as an earlier pass saw it
    ]
)


@dataclass(frozen=True, eq=False)
class TrackerUpdate:
    listed: Tracks
    fed: dict[int, int]  # from a row of the frame's plants to the id of the track that it fed
    merged: dict[int, int]  # from each id that has just ended to the one that it turned out to be


class Tracker:
    def __init__(self, settings: LocalizerSettings) -> None:
        self.settings = settings
        self._next_id = 0
        self.reset()

    def reset(self) -> None:
        """Forget every plant. Ids are never used again."""
        self._tracks = np.zeros(0, _TRACK)
        self._memory, self._odometer, self._views = PlantMemory(_TRACK), Odometer(), RecentViews()

    def follow(self, jump: Floats) -> None:
        """Move the plants with a fixed frame that has jumped."""
        tracks, rotation = self._tracks, jump[:3, :3]
        tracks["position"] = transform_points(jump, tracks["position"])
        tracks["information"] = rotation @ tracks["information"] @ rotation.T
        self._memory.follow(jump, self._odometer.position)
        self._odometer.follow(jump)
        self._views.follow(jump)

    def suspend(self) -> None:
        """List no plant until it has been seen again."""
        self._retire(np.ones(len(self._tracks), bool))
        self._views = RecentViews()

    def coast(self, frame: FrameGeometry) -> Tracks:
        """The listed plants after a frame that is no evidence for or against any of them."""
        self._odometer.advance(frame.stamp, frame.camera_position)
        self._prune(frame)
        return self._listed()

    def update(self, measurements: Measurements, frame: FrameGeometry) -> TrackerUpdate:
        self._odometer.advance(frame.stamp, frame.camera_position)
        measurements, weight = self._smeared(measurements), self._frame_weight()
        rows, tracks, new_rows = self._associate(measurements)
        self._weigh(tracks, frame.footprint, weight)
        self._fuse(measurements, rows, tracks, frame.stamp)
        new_ids = self._spawn(measurements, new_rows, frame.stamp, weight)
        ids = [*self._tracks["id"][tracks].tolist(), *new_ids]
        self._views.add(frame.footprint, weight)
        self._confirm()
        merged = self._recall() | self._merge()
        self._prune(frame)
        plants = measurements.plant[rows + new_rows].tolist()
        fed = {plant: _final(name, merged) for plant, name in zip(plants, ids, strict=True)}
        return TrackerUpdate(self._listed(), fed, {name: _final(name, merged) for name in merged})

    def remembered(self) -> Tracks:
        """Every confirmed plant, listed or left behind, without the drift since it was seen."""
        left = self._memory.tracks()
        tracks = np.concatenate([left[~np.isin(left["id"], self._tracks["id"])], self._tracks])
        tracks = tracks[tracks["confirmed"]]
        return _estimates(tracks, np.linalg.inv(tracks["information"]))

    def _listed(self) -> Tracks:
        tracks = self._tracks[self._tracks["confirmed"]]
        return _estimates(tracks, self._covariance(tracks))

    def _covariance(self, tracks: Any, most_drift: float = np.inf) -> Floats:
        drift = self.settings.odometry_drift * (self._odometer.distance - tracks["mean_distance"])
        variance = np.minimum(drift, most_drift) ** 2
        return np.linalg.inv(tracks["information"]) + variance[:, None, None] * np.eye(3)

    def _smeared(self, measurements: Measurements) -> Measurements:
        smear = self._odometer.velocity * self.settings.stamp_error
        return replace(measurements, covariance=measurements.covariance + np.outer(smear, smear))

    def _frame_weight(self) -> float:
        speed, settings = float(np.linalg.norm(self._odometer.velocity)), self.settings
        per_second = max(1 / settings.confirm_time, speed / settings.confirm_distance)
        return float(np.clip(per_second * self._odometer.interval, *_FRAME_WEIGHT))

    def _associate(self, measurements: Measurements) -> tuple[list[int], list[int], list[int]]:
        """Measurements, the tracks that they belong to, and the measurements of new plants.

        One to one within the gate: confirmed tracks choose first, and the nearest pairs first.
        """
        offsets = measurements.position[:, None] - self._tracks["position"]
        own = measurements.covariance[:, None]
        distances = squared_mahalanobis(offsets, own + self._covariance(self._tracks, _MOST_DRIFT))
        rows, tracks = np.nonzero(distances < GATE)
        order = np.lexsort((distances[rows, tracks], ~self._tracks["confirmed"][tracks]))
        pairs: dict[int, int] = {}
        for row, track in zip(rows[order].tolist(), tracks[order].tolist(), strict=True):
            if row not in pairs and track not in pairs.values():
                pairs[row] = track
        # One left over beside a track is a stray leaf of that plant. The track's own doubt doesn't
        # count here, or a vague one would hide the clear plants around it.
        apart = np.flatnonzero((squared_mahalanobis(offsets, own) >= GATE).all(axis=1))
        return list(pairs), list(pairs.values()), [r for r in apart.tolist() if r not in pairs]

    def _weigh(self, sighted: list[int], footprint: Floats, weight: float) -> None:
        """A sighting speaks for a plant, and being in view without one speaks against it."""
        tracks = self._tracks
        seen = np.zeros(len(tracks), bool)
        seen[sighted] = True
        in_view = weight * np.where(seen, 1, visibility(tracks["position"], footprint))
        tracks["seen"] += weight * seen
        tracks["in_view"] = np.minimum(tracks["in_view"] + in_view, _PRESENCE_SPAN)
        tracks["presence"] += in_view / tracks["in_view"] * (seen - tracks["presence"])
        tracks["idle"] = ~seen * (tracks["idle"] + weight)

    def _fuse(self, new: Measurements, rows: list[int], tracks: list[int], stamp: float) -> None:
        """Covariance intersection: frames repeat each other's errors, so information is averaged
        where a Kalman filter would add it up and grow sure of a wrong place."""
        own, distance = self._tracks[tracks], self._odometer.distance
        gap = distance - own["last_distance"]
        for row in np.flatnonzero(own["confirmed"] & (gap > _FADING)):
            self._memory.add(own[row])  # a neighbour's leaf may draw it away from here
            own["known"][row] = True
        fading = np.exp(-gap / _FADING)
        own["averaged"] = np.minimum(fading * own["averaged"] + 1, _AVERAGED)
        share = 1 / own["averaged"]
        information = share[:, None, None] * np.linalg.inv(new.covariance[rows])
        own["information"] = (1 - share[:, None, None]) * own["information"] + information
        innovation = (new.position[rows] - own["position"])[..., None]
        own["position"] += np.linalg.solve(own["information"], information @ innovation)[..., 0]
        for trait in _TRAITS:
            own[trait] += share * (getattr(new, trait)[rows] - own[trait])
        own["mean_distance"] += share * (distance - own["mean_distance"])
        own["sightings"] += 1
        own["last_seen"], own["last_distance"] = stamp, distance
        self._tracks[tracks] = own

    def _spawn(self, new: Measurements, rows: list[int], stamp: float, weight: float) -> list[int]:
        if not rows:
            return []
        own = np.zeros(len(rows), _TRACK)
        own["id"] = self._next_id + np.arange(len(rows))
        own["information"] = np.linalg.inv(new.covariance[rows])
        for trait in "position", *_TRAITS:
            own[trait] = getattr(new, trait)[rows]
        own["sightings"] = own["averaged"] = 1
        own["first_seen"] = own["last_seen"] = stamp
        own["mean_distance"] = own["last_distance"] = self._odometer.distance
        own["seen"], own["in_view"] = weight, weight + self._views.weight_at(own["position"])
        own["presence"] = own["seen"] / own["in_view"]
        self._next_id += len(rows)
        self._tracks = np.concatenate([self._tracks, own])
        return list(own["id"].tolist())

    def _confirm(self) -> None:
        tracks = self._tracks
        often = (tracks["seen"] > 0.999) & (tracks["sightings"] >= self.settings.confirm_sightings)
        ripe = often & (tracks["presence"] >= _PRESENT) & (tracks["idle"] == 0)
        ripe &= (tracks["spread"] >= _LONE_SPREAD) | (tracks["score"] >= _LONE_SCORE)
        if (ripe & ~tracks["confirmed"]).any():
            strays = (_is_stray_of(tracks) & (ripe | tracks["confirmed"])).any(axis=1)
            tracks["confirmed"] |= ripe & ~strays

    def _recall(self) -> dict[int, int]:
        """A confirmed plant in sight takes the id of one that was left behind at its place."""
        tracks, merged = self._tracks, {}
        for row in np.flatnonzero(tracks["confirmed"] & ~tracks["known"] & (tracks["idle"] == 0)):
            track = tracks[row]
            known, offsets = self._memory.near(track["position"])
            if not len(known):
                continue
            covariance = self._covariance(known, _MOST_DRIFT) + np.linalg.inv(track["information"])
            distances = squared_mahalanobis(offsets, covariance[:, None])
            distances[known["last_seen"] >= track["first_seen"]] = np.inf  # seen side by side
            distances[np.isin(known["id"], tracks["id"])] = np.inf
            if (match := self._memory.recognise(distances, GATE)) is not None:
                old = known[match]
                merged[int(track["id"])] = int(old["id"])
                track["id"], track["known"] = old["id"], True
                track["sightings"] += old["sightings"]
        return merged

    def _merge(self) -> dict[int, int]:
        """Of two tracks of one plant the better lives on, and the older of their listed ids."""
        if len(self._tracks) < 2:
            return {}
        order = np.lexsort((-self._tracks["foliage"], ~self._tracks["confirmed"]))
        tracks = self._tracks[order]
        offsets = tracks["position"][:, None] - tracks["position"]
        close = squared_mahalanobis(offsets, np.linalg.inv(tracks["information"])) < _SAME_PLANT
        same = (close & close.T) | (_is_stray_of(tracks).T & tracks["confirmed"])
        merged, alive = {}, np.ones(len(tracks), bool)
        for better, worse in zip(*np.nonzero(np.triu(same, 1)), strict=True):
            if not (alive[better] and alive[worse]):
                continue
            alive[worse], (heir, ended) = False, tracks[[better, worse]]
            if heir["known"] and ended["known"]:  # two plants on an earlier pass, so both ids last
                continue
            if ended["confirmed"] and (~ended["known"], ended["id"]) < (~heir["known"], heir["id"]):
                heir, ended = ended, heir
            merged[int(ended["id"])] = int(heir["id"])
            tracks["id"][better], tracks["known"][better] = heir["id"], heir["known"]
        if not alive.all():
            self._tracks = tracks[alive]
        return merged

    def _prune(self, frame: FrameGeometry) -> None:
        tracks, settings = self._tracks, self.settings
        offsets = tracks["position"] - frame.camera_position
        ranges = np.linalg.norm(offsets, axis=1)
        passed = offsets @ frame.fixed_from_base[:3, 0] < -(settings.tool_distance + _TOOL_MARGIN)
        awaited = tracks["confirmed"] & ~passed & (ranges < _RANGE)
        absent = tracks["confirmed"] & (tracks["presence"] < _ABSENT)
        leaving = absent | (~awaited & (tracks["idle"] > _LOST))
        leaving[np.lexsort((ranges, ~tracks["confirmed"], leaving))[settings.max_plants :]] = True
        if leaving.any():
            self._retire(leaving)

    def _retire(self, leaving: Any) -> None:
        """A withdrawn plant is remembered too: should it return, a tool must know its id."""
        published = self._tracks[leaving & self._tracks["confirmed"]]
        published["confirmed"] = published["presence"] >= _ABSENT
        for track in published[published["confirmed"] | ~published["known"]]:
            self._memory.add(track)
        self._tracks = self._tracks[~leaving]


def _is_stray_of(tracks: Any) -> Any:
    """Bent or misread leaves point at false roots around a rosette, frame after frame.

    The more that a plant overlaps a leafier one, the more its own leaves must surround its root.
    Gives N x N: whether the row's track is such a stray of the column's.
    """
    apart = np.linalg.norm(tracks["position"][:, None] - tracks["position"], axis=2)
    overlap = 1 - apart / (tracks["reach"][:, None] + tracks["reach"] + 1e-9)
    leafier = tracks["foliage"] > tracks["foliage"][:, None]
    surrounded = (tracks["spread"] * tracks["presence"])[:, None]  # over all frames with it in view
    return leafier & (overlap > _TOUCHING) & (_OWN_ROSETTE * overlap > surrounded)


def _estimates(tracks: Any, covariance: Floats) -> Tracks:
    columns = "score", "reach", "id", "sightings", "last_seen"
    return Tracks(tracks["position"], covariance, *(tracks[name] for name in columns))


def _final(name: int, merged: dict[int, int]) -> int:
    while name in merged:
        name = merged[name]
    return name
