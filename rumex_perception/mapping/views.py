"""The votes of the last views of all cameras, pooled on the ground.

Plants are decided from this pool and never from one frame. So a rosette that no single frame
shows whole is still one plant.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Bools, Floats
from rumex_perception.mapping.dead_reckoning import RobotState
from rumex_perception.poses import Pose, transform_points
from rumex_perception.rosettes import Votes

_KEPT_DISTANCE = 2.0  # metres driven; over more, drift would smear the votes
_KEPT_VIEWS, _NEWEST_VIEWS = 16, 6  # for each camera
_EDGE = 0.15  # metres inside a footprint from which a plant is in full view
_LEAST_VISIBILITY = 1e-3  # so that every vote has some weight


class Sighting(NamedTuple):
    """Which of a frame's plants shows a plant of the map."""

    row: int
    share: float  # of that plant's votes; under 1 if the frame ran two plants together


@dataclass(frozen=True, eq=False)
class Observation:
    """What one frame saw of the ground, in metres."""

    footprint: Floats  # 4 x 3: the corners of the ground in view, counter-clockwise
    votes: Votes
    # One row for each vote:
    plant: NDArray[np.int_]  # which of the frame's plants it came with
    height: Floats  # of the ground under it
    error: Floats  # the 3 x 3 covariance of the geometry, which more frames do not average away

    def sighting(self, votes: Bools) -> Sighting:
        """The frame's plant that cast the most of these votes."""
        counts = np.bincount(self.plant[votes])
        row = int(counts.argmax())
        return Sighting(row, float(counts[row] / np.count_nonzero(self.plant == row)))

    def transformed(self, pose: Pose) -> Observation:
        """`pose` is level."""
        return Observation(
            transform_points(pose, self.footprint),
            self.votes.transformed(pose[:2, :2], pose[:2, 3]),
            self.plant,
            self.height + pose[2, 3],
            pose[:3, :3] @ self.error @ pose[:3, :3].T,
        )


@dataclass(frozen=True, eq=False)
class View:
    camera: int
    observation: Observation  # in the map's frame
    state: RobotState
    # Frames repeat each other's errors, so a view counts by the time or distance since the last.
    # A weight of 1 is `confirm_time` or `confirm_distance`.
    weight: float

    def shows(self, places: Floats, margin: float = 0.0) -> Bools:
        return distance_inside(places, self.observation.footprint[None])[:, 0] > -margin


@dataclass(frozen=True, eq=False)
class ViewPool:
    views: tuple[View, ...] = ()  # the newest last

    def with_view(self, view: View) -> ViewPool:
        oldest = view.state.distance - _KEPT_DISTANCE
        views = [each for each in self.views if each.state.distance > oldest] + [view]
        own = [each for each in views if each.camera == view.camera]
        if len(own) > _KEPT_VIEWS:
            # Dropping the view that leaves the smallest gap keeps the approach through a long stop.
            older = own[: 1 - _NEWEST_VIEWS]
            distances = np.array([oldest, *(each.state.distance for each in older)])
            row = (distances[2:] - distances[:-2]).argmin()
            dropped, successor = own[row : row + 2]
            weight = min(dropped.weight + successor.weight, 1)
            views[views.index(successor)] = replace(successor, weight=weight)
            views.remove(dropped)
        return ViewPool(tuple(views))

    @cached_property
    def votes(self) -> Votes:
        return Votes.concatenate([view.observation.votes for view in self.views])

    @cached_property
    def heights(self) -> Floats:
        return np.concatenate([view.observation.height for view in self.views])

    @cached_property
    def errors(self) -> Floats:
        return np.concatenate([view.observation.error for view in self.views])

    @cached_property
    def view_of_vote(self) -> NDArray[np.int_]:
        counts = [len(view.observation.votes) for view in self.views]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def view_weights(self) -> Floats:
        return np.array([view.weight for view in self.views])

    @cached_property
    def vote_weights(self) -> Floats:
        """The votes of a leaf that is found in every view of it add up to 1.

        A vote from the edge of its view counts for little, since the edge may truncate the leaf.
        """
        chances = self.visibility(self.votes.center).clip(_LEAST_VISIBILITY) * self.view_weights
        own = chances[np.arange(len(chances)), self.view_of_vote]
        return own / np.maximum(chances.sum(axis=1), 1)

    def sum_by_view(self, values: Floats) -> Floats:
        """Takes a column for each vote, and gives a column for each view."""
        return self._reduce_by_view(np.add, values)

    def max_by_view(self, values: Floats) -> Floats:
        return self._reduce_by_view(np.maximum, values)

    def _reduce_by_view(self, operation: np.ufunc, values: Floats) -> Floats:
        views, starts = np.unique(self.view_of_vote, return_index=True)
        reduced = np.zeros((len(values), len(self.views)))
        reduced[:, views] = operation.reduceat(values, starts, axis=1)
        return reduced

    def visibility(self, places: Floats) -> Floats:
        """For each place and view: 0 outside it, rising to 1 where most of a plant shows."""
        footprints = np.array([view.observation.footprint for view in self.views])
        return (distance_inside(places, footprints) / _EDGE).clip(0, 1)


def distance_inside(places: Floats, footprints: Floats) -> Floats:
    """From each place to each footprint's nearest edge, in metres. It is negative outside."""
    corners = footprints[..., :2].transpose(1, 0, 2)
    edges = np.roll(corners, -1, axis=0) - corners
    inwards = edges[..., ::-1] * (-1, 1) / np.linalg.norm(edges, axis=2, keepdims=True).clip(1e-9)
    inside = inwards @ places[:, :2].T - (inwards * corners).sum(axis=2, keepdims=True)
    return inside.min(axis=0).T
