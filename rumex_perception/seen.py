"""What the detector made of one frame."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import Leaves
from rumex_perception.plants import Plant, find_plants

DOUBTFUL = 0.75  # of the threshold


@dataclass(frozen=True, eq=False)
class Seen:
    """A rosette's young and half-hidden leaves score low, yet lie nearest to its root.

    So doubtful leaves help to place a plant. They are not reported, and never make one alone.
    """

    candidates: Leaves
    threshold: float

    @cached_property
    def leaves(self) -> Leaves:
        return self.candidates.above(self.threshold)

    def transformed(self, matrix: Floats) -> "Seen":
        return Seen(self.candidates.transformed(matrix), self.threshold)

    def plants(self) -> list[Plant]:
        """Each plant's `leaves` are rows of `self.leaves`."""
        sure = self.candidates.score > self.threshold
        rows = (np.cumsum(sure) - 1).tolist()
        return [
            replace(plant, leaves=tuple(rows[leaf] for leaf in plant.leaves if sure[leaf]))
            for plant in find_plants(self.candidates)
            if plant.score > self.threshold
        ]
