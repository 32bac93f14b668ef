"""Inference runtimes behind one small protocol."""

from typing import Literal

from rumex_perception.backends.onnx_runtime import OnnxRuntimeBackend
from rumex_perception.backends.protocol import Backend
from rumex_perception.model import Model

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]


def open_backend(model: Model, name: BackendName = "auto", threads: int = 0) -> Backend:
    return OnnxRuntimeBackend(model, threads)
