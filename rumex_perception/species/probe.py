"""From a look to the log-odds that the plant is dock. It is part of a model's metadata."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, Field

from rumex_perception.arrays import Floats
from rumex_perception.species.encoder import Look

# Leaf lengths in the camera's pixels, between which one linear probe hands over to the other.
SMALL_LEAF, LARGE_LEAF = 35.0, 55.0
_LEAST_LOG_ODDS = -6.0
_SIZE_REACH = 0.35  # the standard deviation of a mark's effect, in the log of the leaves' length


class LinearProbe(BaseModel, frozen=True, allow_inf_nan=False):
    direction: str  # as `packed` gives it
    bias: float
    most: float  # log-odds; a look is much better at ruling dock out than at proving it

    def log_odds(self, embedding: Floats) -> float:
        log_odds = embedding @ unpacked(self.direction) + self.bias
        return float(np.clip(log_odds, _LEAST_LOG_ODDS, self.most))


class LearntMark(BaseModel, frozen=True, allow_inf_nan=False):
    """A plant whose species the user gave."""

    key: str  # a hash of its picture, and which plant of that picture it is
    is_dock: bool
    embedding: str  # as `packed` gives it
    leaf_length: float = Field(ge=0)
    log_odds: float  # what the detector and the general probe made of it
    weight: float = 0.0  # the log-odds that it adds to a plant that looks just like it

    @property
    def look(self) -> Look:
        return Look(unpacked(self.embedding), self.leaf_length)


class Probe(BaseModel, frozen=True, allow_inf_nan=False):
    """Linear probes for any field, and a kernel over the marks of the user's own."""

    encoder: str  # the SHA-256 of the encoder's graph
    # Large leaves show their veins and edges. Small ones show only their size against the grass.
    small_leaves: LinearProbe
    large_leaves: LinearProbe
    marks: tuple[LearntMark, ...] = ()
    # The cosine distance between embeddings over which a mark's effect falls by a factor of e.
    mark_reach: float = Field(default=0.5, gt=0)
    # The log-odds by which the marks have raised the model's threshold.
    threshold_shift: float = Field(default=0.0, ge=-20, le=20)

    def log_odds(self, look: Look) -> float:
        """What the look adds to the detector's own log-odds."""
        return self.general_log_odds(look) + self.learnt_log_odds(look)

    def general_log_odds(self, look: Look) -> float:
        ends = [each.log_odds(look.embedding) for each in (self.small_leaves, self.large_leaves)]
        return float(np.interp(look.leaf_length, (SMALL_LEAF, LARGE_LEAF), ends))

    def learnt_log_odds(self, look: Look) -> float:
        if not self.marks:
            return 0.0
        [alike] = similarity([look], [mark.look for mark in self.marks], self.mark_reach)
        return float(alike @ [mark.weight for mark in self.marks])


def similarity(rows: Sequence[Look], columns: Sequence[Look], reach: float) -> Floats:
    """The kernel between looks: 1 for equal ones, and near 0 if leaves or their sizes differ."""
    (row_embeddings, row_lengths), (embeddings, lengths) = (
        map(np.array, zip(*looks, strict=True)) for looks in (rows, columns)
    )
    size_ratios = np.log1p(row_lengths)[:, None] - np.log1p(lengths)
    distances = (1 - row_embeddings @ embeddings.T) / reach + (size_ratios / _SIZE_REACH) ** 2 / 2
    return np.asarray(np.exp(-distances))


def packed(vector: Floats) -> str:
    """Little-endian half-precision numbers in Base64."""
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


@lru_cache(maxsize=4096)
def unpacked(vector: str) -> Floats:
    return np.frombuffer(base64.b64decode(vector), "<f2").astype(np.float32)
