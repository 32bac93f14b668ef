"""Opens the requested backend, or the fastest one that passes the self-check."""

import logging
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

from rumex_perception.errors import RumexError
from rumex_perception.inference.backends.protocol import Backend, BackendName
from rumex_perception.inference.backends.self_check import check
from rumex_perception.inference.model import Model

_NVIDIA_DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/etc/nv_tegra_release"))

logger = logging.getLogger(__name__)


def open_backend(model: Model, name: BackendName = "auto", threads: int = 0) -> Backend:
    """Opens a backend and runs its self-check. Only `auto` falls back to another backend."""
    if name not in get_args(BackendName):
        known = ", ".join(get_args(BackendName))
        raise RumexError(f"There is no backend '{name}'. Choose one of {known}.")
    backend = _open_fastest(model, threads) if name == "auto" else _open(model, name, threads)
    logger.info("Running %s on the %s backend.", model.path, backend.name)
    return backend


def _open_fastest(model: Model, threads: int) -> Backend:
    fallbacks = []
    for name in _gpu_candidates():
        try:
            backend = _open(model, name, threads)
            break
        except RumexError as error:
            fallbacks.append(f"{name}: {error}")
            logger.warning("Falling back from %s", fallbacks[-1])
    else:
        backend = _open(model, "cpu", threads)
    backend.fallbacks = tuple(fallbacks)
    return backend


def _gpu_candidates() -> Iterator[BackendName]:
    """Yields the GPU backends to try, fastest first.

    If there is an NVIDIA GPU but no runtime, TensorRT is tried anyway, so that its error tells the
    user why the GPU is unused.
    """
    if has_tensorrt := bool(find_spec("tensorrt")):
        yield "tensorrt"
    # This import is late because importing ONNX Runtime aborts the process on some Jetsons.
    from rumex_perception.inference.backends.onnx_runtime import has_cuda

    if has_cuda():
        yield "cuda"
    elif not has_tensorrt and any(path.exists() for path in _NVIDIA_DRIVER_FILES):
        yield "tensorrt"


def _open(model: Model, name: BackendName, threads: int) -> Backend:
    try:
        backend = _load(model, name, threads)
    except RumexError:
        raise
    except Exception as error:  # the runtimes' errors share no narrower base class
        raise RumexError(
            f"The {name} backend could not load {model.path}: {error}. "
            "`rumex doctor` checks the installation."
        ) from error
    check(backend, model)
    return backend


def _load(model: Model, name: BackendName, threads: int) -> Backend:
    if name != "tensorrt":
        from rumex_perception.inference.backends.onnx_runtime import CudaBackend, OnnxRuntimeBackend

        return (CudaBackend if name == "cuda" else OnnxRuntimeBackend)(model, threads)
    try:
        from rumex_perception.inference.backends.tensor_rt import TensorRtBackend
    except ImportError as error:
        raise RumexError(
            f'TensorRT or cuda-python can\'t be imported ({error}). Run `pip install ".[gpu]"` in '
            "the project's folder; on a Jetson, in a venv made with --system-site-packages."
        ) from error
    return TensorRtBackend(model)
