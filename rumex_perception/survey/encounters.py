"""An encounter is one camera's pass over one plant, taken from the Localizer's tracks.

The Localizer keeps only a plant's latest position, in a frame that drifts between passes. So each
pass is stored here as an offset from the robot, and the passes are merged later, on the map.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rumex_perception.arrays import Floats, Size
from rumex_perception.imaging.provenance import write_copy
from rumex_perception.localization import Localization, Localizer, Tracks
from rumex_perception.localization.odometer import visibility
from rumex_perception.plants import FrameDetections
from rumex_perception.poses import inverse, levelled, transform_points
from rumex_perception.recordings.drive import DriveFrame, RigCamera, Trajectory
from rumex_perception.survey.crops import PlantCrop, view_quality
from rumex_perception.survey.gnss.placing import PlacedDrive

_UNCONFIRMED_LIFETIME = 40  # frames without a sighting, after which such a track has ended


@dataclass(frozen=True, slots=True)
class Picture:
    """A crop that has been written to disk."""

    path: Path
    example: Path
    root: tuple[float, float]  # in fractions of the crop
    frame_size: Size
    quality: float


@dataclass(frozen=True, slots=True, eq=False)
class Encounter:
    drive: PlacedDrive
    camera: RigCamera | None  # None if the plant comes from a review's mark
    first_seen: float
    last_seen: float
    offset: Floats  # metres ahead of the robot at `last_seen`, and to its left
    own_deviation: float  # that offset's standard deviation
    diameter: float
    leaves: int
    score: float
    sightings: int
    picture: Picture

    @property
    def position(self) -> Floats:
        return position_on_map(self.drive.trajectory, self.last_seen, self.offset)

    @property
    def robot_deviation(self) -> float:
        trajectory = self.drive.trajectory
        return float(trajectory.interpolate(trajectory.deviation, self.last_seen))


def position_on_map(trajectory: Trajectory, stamp: float, offset: ArrayLike) -> Floats:
    """The x and y of a point that lay at `offset` from the robot at that stamp."""
    return transform_points(trajectory.pose_at(stamp), np.append(offset, 0))[:2]


@dataclass(eq=False)
class _OpenEncounter:
    first_seen: float
    crop: PlantCrop
    quality: float
    sightings: int = 0
    last_frame: int = 0


class EncounterLog:
    """Holds a crop for each plant in sight, and writes it to `folder` once the plant is passed."""

    def __init__(
        self, drive: PlacedDrive, camera: RigCamera, localizer: Localizer, folder: Path
    ) -> None:
        self._drive, self._camera, self._localizer, self._folder = drive, camera, localizer, folder
        self._open: dict[int, _OpenEncounter] = {}
        self._estimates: dict[int, _Estimate] = {}
        self._closed: list[Encounter] = []
        self._frames = 0

    def update(self, frame: DriveFrame, detections: FrameDetections, result: Localization) -> None:
        self._frames += 1
        for ended, survivor in result.merged.items():
            self._merge(ended, survivor)
        for row, track_id in result.fed.items():
            self._add_sighting(track_id, frame, detections, row)
        if result.tracks is None:
            return
        listed, sighted = result.tracks.id.tolist(), set(result.fed.values())
        for row, track_id in enumerate(listed):
            if track_id in sighted:
                self._estimates[track_id] = _Estimate.of(result.tracks, row, frame)
        for track_id in self._open.keys() - listed:
            if track_id in self._estimates:
                self._close(track_id, keep=not self._was_removed(track_id, result))
            elif self._frames - self._open[track_id].last_frame > _UNCONFIRMED_LIFETIME:
                del self._open[track_id]

    def finish(self) -> list[Encounter]:
        for track_id in list(self._estimates):
            self._close(track_id, keep=True)
        return self._closed

    def _add_sighting(
        self, track_id: int, frame: DriveFrame, detections: FrameDetections, row: int
    ) -> None:
        plant = detections.plants[row]
        quality = view_quality(plant, frame.geometry.window)
        if (own := self._open.get(track_id)) is None:
            own = self._open[track_id] = _OpenEncounter(
                frame.geometry.stamp, PlantCrop.of(frame, detections, plant), quality
            )
        elif quality > own.quality:
            own.crop, own.quality = PlantCrop.of(frame, detections, plant), quality
        own.sightings, own.last_frame = own.sightings + 1, self._frames

    def _merge(self, ended: int, survivor: int) -> None:
        estimate = self._estimates.pop(ended, None)
        if old := self._open.pop(ended, None):
            own = self._open.setdefault(survivor, old)
            own.first_seen = min(own.first_seen, old.first_seen)
            if old.quality > own.quality:
                own.crop, own.quality = old.crop, old.quality
            if estimate:
                self._estimates.setdefault(survivor, estimate)

    def _was_removed(self, track_id: int, result: Localization) -> bool:
        """Whether the Localizer gave the track up as false. It does that only to a plant in
        view, so the slow search through all remembered plants is skipped for the others."""
        position = self._estimates[track_id].position
        in_view = result.footprint is not None and visibility(position, result.footprint) > 0
        return bool(in_view) and track_id not in self._localizer.remembered().id

    def _close(self, track_id: int, keep: bool) -> None:
        own, estimate = self._open.pop(track_id), self._estimates.pop(track_id)
        if not keep:
            return
        crop, stem = own.crop, self._folder / str(len(self._closed))
        x, y = crop.root.round(3).tolist()
        picture = Picture(
            stem.with_suffix(".jpg"),
            stem.with_suffix(".example"),
            (x, y),
            crop.frame_size,
            own.quality,
        )
        write_copy(picture.path, crop.image, self._drive.rig.source)
        picture.example.write_bytes(crop.example())
        self._closed.append(
            Encounter(
                drive=self._drive,
                camera=self._camera,
                first_seen=own.first_seen,
                last_seen=estimate.stamp,
                offset=estimate.offset,
                own_deviation=estimate.deviation,
                diameter=2 * estimate.reach,
                leaves=len(crop.plant.leaves),
                score=estimate.score,
                sightings=own.sightings,
                picture=picture,
            )
        )


@dataclass(frozen=True, eq=False)
class _Estimate:
    """A confirmed track, as of its latest sighting."""

    stamp: float
    position: Floats  # in the odometry frame
    offset: Floats
    deviation: float
    reach: float
    score: float

    @classmethod
    def of(cls, tracks: Tracks, row: int, frame: DriveFrame) -> _Estimate:
        position = tracks.position[row]
        robot_from_odom = inverse(levelled(frame.odom_from_base))
        return cls(
            frame.geometry.stamp,
            position,
            transform_points(robot_from_odom, position)[:2],
            float(np.sqrt(np.trace(tracks.covariance[row, :2, :2]) / 2)),
            float(tracks.reach[row]),
            float(tracks.score[row]),
        )
