"""The mean of a plant's second looks, kept as a sum so that passes can be merged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.species.encoder import Look


@dataclass(frozen=True, slots=True, eq=False)
class LookSum:
    """Each look is weighted by its view's quality."""

    embedding: Floats | float = 0.0
    leaf_length: float = 0.0
    quality: float = 0.0

    @classmethod
    def of(cls, look: Look, quality: float) -> LookSum:
        return cls(quality * look.embedding, quality * look.leaf_length, quality)

    def __add__(self, other: LookSum) -> LookSum:
        return LookSum(
            self.embedding + other.embedding,
            self.leaf_length + other.leaf_length,
            self.quality + other.quality,
        )

    @property
    def mean(self) -> Look | None:
        if not self.quality:
            return None
        embedding = np.divide(self.embedding, np.linalg.norm(self.embedding))
        return Look(embedding, self.leaf_length / self.quality)
