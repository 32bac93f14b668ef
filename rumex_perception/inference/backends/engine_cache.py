"""Caches TensorRT engines, each valid for only one model, TensorRT version and GPU."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rumex_perception.errors import RumexError
from rumex_perception.files import write_atomically
from rumex_perception.folders import cache_folder

Engine = TypeVar("Engine")


def engine_path(graph: bytes, tensorrt_version: str, gpu: str) -> Path:
    """`graph` is the detector's ONNX graph, which also determines the precision."""
    key = f"{hashlib.sha256(graph).hexdigest()[:16]} {tensorrt_version} {gpu}"
    return cache_folder() / "engines" / (re.sub(r"[^\w.]+", "-", key) + ".engine")


def load_or_build(
    path: Path, load: Callable[[bytes], Engine | None], build: Callable[[], bytes]
) -> Engine:
    """`load` gives None for an engine that it can't use, as TensorRT does."""
    if path.is_file() and (cached := load(path.read_bytes())) is not None:
        return cached
    plan = build()
    engine = load(plan)
    if engine is None:
        raise RumexError(
            "TensorRT can't load the engine that it has just built; its log above says why. "
            "Free some GPU memory, or choose another backend."
        )
    write_atomically(path, plan)
    return engine
