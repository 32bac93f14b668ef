"""An encounter is one pass over one plant, as the plant map's events tell it.

The plant map's frame drifts between passes. So each pass is stored as an offset from the robot,
and the passes are merged later, on the survey's own track.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rumex_perception.arrays import Floats, Size
from rumex_perception.imaging.provenance import write_copy
from rumex_perception.localization.looks import DueLook, view_quality
from rumex_perception.mapping import Ended, Event, Merged, PlantEstimate, Sighting
from rumex_perception.plants import FrameDetections, Plant
from rumex_perception.poses import transform_points
from rumex_perception.recordings.drive import DriveFrame, Trajectory
from rumex_perception.species.encoder import Look
from rumex_perception.survey.crops import PlantCrop
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.look_sum import LookSum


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
    plant_id: int | None  # in that drive's plant map; None if the plant comes from a review's mark
    first_seen: float
    last_seen: float
    offset: Floats  # metres ahead of the robot at `last_seen`, and to its left
    own_deviation: float  # that offset's standard deviation
    diameter: float
    leaves: int
    score: float
    sightings: int
    picture: Picture
    listed: bool  # by the plant map; False for a near miss
    looks: LookSum

    @property
    def position(self) -> Floats:
        return position_on_map(self.drive.trajectory, self.last_seen, self.offset)

    @property
    def distance(self) -> float:
        """Driven by `last_seen`."""
        trajectory = self.drive.trajectory
        return float(trajectory.interpolate(trajectory.distance, self.last_seen))

    @property
    def robot_deviation(self) -> float:
        trajectory = self.drive.trajectory
        return float(trajectory.interpolate(trajectory.deviation, self.last_seen))


def position_on_map(trajectory: Trajectory, stamp: float, offset: ArrayLike) -> Floats:
    """The x and y of a point that lay at `offset` from the robot at that stamp."""
    return transform_points(trajectory.pose_at(stamp), np.append(offset, 0))[:2]


class EncounterLog:
    """Listens to a drive's plant map. It holds the looks and the best crop of each plant in
    sight, and writes the crop to `folder` once the plant has been passed."""

    def __init__(self, drive: PlacedDrive, folder: Path) -> None:
        self._drive, self._folder = drive, folder
        self._best_views: dict[int, _BestView] = {}  # by id
        self._looks: dict[int, LookSum] = defaultdict(LookSum)  # by id
        self.encounters: list[Encounter] = []

    def on_event(self, event: Event) -> None:
        if not isinstance(event, Merged | Ended):
            return
        view, looks = self._best_views.pop(event.id, None), self._looks.pop(event.id, LookSum())
        if isinstance(event, Merged):
            if view:
                other = self._best_views.get(event.survivor, view)
                self._best_views[event.survivor] = max(view, other, key=lambda each: each.quality)
            self._looks[event.survivor] += looks
        elif view and (plant := event.plant or event.near_miss):
            self.encounters.append(self._encounter(event, plant, view, looks))

    def add_looks(self, due: Sequence[DueLook], looks: Sequence[Look]) -> None:
        for view, look in zip(due, looks, strict=True):
            self._looks[view.id] += LookSum.of(look, view.quality)

    def add_frame(
        self, frame: DriveFrame, detections: FrameDetections, associations: Mapping[int, Sighting]
    ) -> None:
        for plant_id, (row, share) in associations.items():
            plant, best = detections.rosettes[row], self._best_views.get(plant_id)
            quality = share**2 * view_quality(plant, frame.geometry.window)
            if best is None or quality > best.quality:
                crop = PlantCrop.of(frame, detections, _parts_of(plant, detections, associations))
                self._best_views[plant_id] = _BestView(crop, quality)

    def _encounter(
        self, event: Ended, plant: PlantEstimate, view: _BestView, looks: LookSum
    ) -> Encounter:
        crop, stem = view.crop, self._folder / str(len(self.encounters))
        x, y = crop.root.round(3).tolist()
        paths = stem.with_suffix(".jpg"), stem.with_suffix(".example")
        picture = Picture(*paths, (x, y), crop.frame_size, view.quality)
        write_copy(picture.path, crop.image, self._drive.rig.source)
        picture.example.write_bytes(crop.example())
        return Encounter(
            drive=self._drive,
            plant_id=event.id,
            first_seen=plant.first_seen,
            last_seen=plant.last_seen,
            offset=plant.offset,
            own_deviation=float(np.sqrt(np.trace(plant.covariance[:2, :2]) / 2)),
            diameter=2 * plant.reach,
            leaves=len(crop.leaves),
            score=plant.score,
            sightings=plant.sightings,
            picture=picture,
            listed=event.plant is not None,
            looks=looks,
        )


def _parts_of(
    plant: Plant, detections: FrameDetections, associations: Mapping[int, Sighting]
) -> list[Plant]:
    """One frame may split a plant. Its other parts lie within its reach, and have no id."""
    sighted = {row for row, _ in associations.values()}
    loose = (each for row, each in enumerate(detections.rosettes) if row not in sighted)
    return [plant, *(e for e in loose if np.linalg.norm(e.root - plant.root) < plant.reach)]


class _BestView(NamedTuple):
    crop: PlantCrop
    quality: float
