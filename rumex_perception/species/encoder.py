"""Describes leaf crops by a vector, with the encoder that a model's file holds."""

import hashlib
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.errors import RumexError
from rumex_perception.species.crops import LeafCrops

INPUT_NAME = "crops"


class Look(NamedTuple):
    """What one second look saw of one plant."""

    embedding: Floats  # of unit length
    leaf_length: float  # in the camera's pixels


class Encoder:
    """Runs on one core of the CPU. Several threads may use it at once.

    `read` gives the ONNX graph. It is called at the first look, since loading takes a while.
    """

    def __init__(self, read: Callable[[], bytes]) -> None:
        self._read, self._loading = read, threading.Lock()
        self._session: Any = None

    def look(self, crops: LeafCrops) -> Look:
        self.load()
        [embeddings] = self._session.run(None, {INPUT_NAME: crops.images})
        mean = embeddings.mean(axis=0)
        return Look(mean / np.linalg.norm(mean), crops.leaf_length)

    def load(self) -> None:
        with self._loading:
            self._session = self._session or _session_of(self._read())


def digest_of(graph: bytes) -> str:
    """Names an encoder, so that a probe is used only with the one that it was fitted to."""
    return hashlib.sha256(graph).hexdigest()


def _session_of(graph: bytes) -> Any:
    import onnxruntime  # late, because importing it aborts the process on some Jetsons

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        raise RumexError(
            f"The model's second look could not be loaded: {error}. "
            "`rumex doctor` checks the installation."
        ) from error
    return session
