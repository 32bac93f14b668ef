"""From a look to the log-odds that the plant is dock. It is part of a model's metadata."""

from __future__ import annotations

import base64
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, Field

from rumex_perception.arrays import Floats
from rumex_perception.species.encoder import Look

# Leaf lengths in the camera's pixels, between which one linear probe hands over to the other.
SMALL_LEAF, LARGE_LEAF = 30.0, 45.0
_LEAST_LOG_ODDS = -6.0
_MARK_REACH = 0.5  # the cosine distance over which a mark's effect falls by a factor of e


class LinearProbe(BaseModel, frozen=True, allow_inf_nan=False):
    direction: str  # as `packed` gives it
    bias: float
    most: float  # log-odds; a look is much better at ruling dock out than at proving it

    def log_odds(self, embedding: Floats) -> float:
        [direction] = unpacked((self.direction,))
        return float(np.clip(embedding @ direction + self.bias, _LEAST_LOG_ODDS, self.most))


class LearntMark(BaseModel, frozen=True, allow_inf_nan=False):
    """A plant whose species the user gave."""

    key: str  # a hash of its picture
    is_dock: bool
    embedding: str  # as `packed` gives it
    log_odds: float  # what the detector and the general probe made of it
    weight: float = 0.0  # the log-odds that it adds to a plant that looks just like it


class Probe(BaseModel, frozen=True, allow_inf_nan=False):
    """Linear probes for any field, and a kernel over the marks of the user's own."""

    encoder: str  # the SHA-256 of the encoder's graph
    # Large leaves show their veins and edges. Small ones show only the plant's habit.
    small_leaves: LinearProbe
    large_leaves: LinearProbe
    marks: tuple[LearntMark, ...] = ()
    # The log-odds by which the marks have raised the model's threshold.
    threshold_shift: float = Field(default=0.0, ge=-20, le=20)

    def log_odds(self, look: Look) -> float:
        """What the look adds to the detector's own log-odds."""
        return self.general_log_odds(look) + self.learnt_log_odds(look.embedding)

    def general_log_odds(self, look: Look) -> float:
        ends = [each.log_odds(look.embedding) for each in (self.small_leaves, self.large_leaves)]
        return float(np.interp(look.leaf_length, (SMALL_LEAF, LARGE_LEAF), ends))

    def learnt_log_odds(self, embedding: Floats) -> float:
        if not self.marks:
            return 0.0
        marked = unpacked(tuple(mark.embedding for mark in self.marks))
        return float(similarity(embedding, marked) @ [mark.weight for mark in self.marks])


def similarity(rows: Floats, columns: Floats) -> Floats:
    """The kernel between embeddings: 1 for equal ones, and near 0 for unrelated ones."""
    return np.asarray(np.exp((rows @ columns.T - 1) / _MARK_REACH))


def packed(vector: Floats) -> str:
    """Little-endian half-precision numbers in Base64."""
    return base64.b64encode(vector.astype("<f2").tobytes()).decode()


@lru_cache(maxsize=8)
def unpacked(vectors: tuple[str, ...]) -> Floats:
    return np.array([np.frombuffer(base64.b64decode(each), "<f2") for each in vectors], np.float32)
