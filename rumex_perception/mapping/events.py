"""What the plant map tells its listeners."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from rumex_perception.arrays import Floats
from rumex_perception.mapping.landmark import Landmark, Tracks
from rumex_perception.poses import inverse, transform_points


@dataclass(frozen=True, eq=False)
class PlantEstimate:
    """A plant as of its last sighting."""

    position: Floats  # in the fixed frame
    covariance: Floats
    offset: Floats  # metres ahead of the robot and to its left
    score: float
    reach: float
    sightings: int
    first_seen: float  # stamps
    last_seen: float

    @classmethod
    def of(cls, landmark: Landmark) -> PlantEstimate:
        state, root = landmark.last_seen, landmark.root
        listed = Tracks.of([landmark], state)
        return cls(
            listed.position[0],
            listed.covariance[0],
            transform_points(inverse(state.map_from_base), root.position)[:2],
            landmark.probability,
            root.reach,
            landmark.sightings,
            landmark.first_seen,
            state.reading.stamp,
        )


@dataclass(frozen=True)
class Confirmed:
    """A plant is listed for the first time on this pass."""

    id: int
    plant: PlantEstimate


@dataclass(frozen=True)
class Merged:
    """Two ids turned out to be one plant, which keeps the older."""

    id: int
    survivor: int


@dataclass(frozen=True)
class Ended:
    """The cameras have left a plant behind, and its estimate for this pass is final."""

    id: int
    plant: PlantEstimate | None  # None if it was not a dock after all
    # In its place, a rosette that was looked at and fell short. A user's marks may yet list it.
    near_miss: PlantEstimate | None = None


Event: TypeAlias = Confirmed | Merged | Ended
