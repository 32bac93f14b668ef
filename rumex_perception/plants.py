"""The plants of one picture."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves
from rumex_perception.rosettes import PlantModel, Votes, find_rosettes

DOUBTFUL = 0.75  # of the threshold
_MODEL = PlantModel()


@dataclass(frozen=True, eq=False)
class Plant:
    root: Floats  # x, y in the leaves' pixels; it may lie outside the frame
    covariance: Floats  # 2 x 2, square pixels
    leaves: tuple[int, ...]  # rows of the leaves that it was found from
    members: Leaves  # all its leaves, with any that are too faint to be reported
    votes: Votes  # of its members, in pixels

    @property
    def score(self) -> float:
        """That of its best leaf."""
        return float(self.votes.score.max())

    @property
    def reach(self) -> float:
        """The distance from the root to the farthest tip."""
        return float(np.linalg.norm(self.votes.tip - self.root, axis=1).max())


def find_plants(leaves: Leaves, model: PlantModel = _MODEL) -> list[Plant]:
    """Every leaf goes to exactly one plant. The best supported plant comes first."""
    if not len(leaves):
        return []
    votes = Votes.cast_by(leaves, model)
    found = find_rosettes(votes, np.ones(len(votes)), votes.place, model)
    return [
        Plant(root, covariance, tuple(np.flatnonzero(own).tolist()), leaves[own], votes[own])
        for root, covariance, own in zip(found.root, found.covariance, found.members, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class FrameDetections:
    """What the detector made of one frame.

    A rosette's young and half-hidden leaves score low, yet lie nearest to its root. So doubtful
    leaves help to place a plant. They are not reported, and in one frame never make a plant alone.
    """

    candidates: Leaves
    threshold: float
    seconds: Mapping[str, float] = field(default_factory=dict)  # of each stage of the detector
    out_of_rows: bool = False  # the frame may hold more leaves than the model can report

    @cached_property
    def leaves(self) -> Leaves:
        return self.candidates.above(self.threshold)

    @cached_property
    def plants(self) -> list[Plant]:
        """Each plant's `leaves` are rows of `self.leaves`."""
        return [plant for plant in self.rosettes if plant.leaves]

    @cached_property
    def rosettes(self) -> list[Plant]:
        """The plants, and after them those with only doubtful leaves, for a plant map to pool."""
        sure = self.candidates.score > self.threshold
        rows = (np.cumsum(sure) - 1).tolist()
        found = [
            replace(plant, leaves=tuple(rows[leaf] for leaf in plant.leaves if sure[leaf]))
            for plant in find_plants(self.candidates)
        ]
        return sorted(found, key=lambda plant: not plant.leaves)
