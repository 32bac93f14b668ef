"""The few calls to CUDA's runtime API that TensorRT leaves to its caller.

That API gives every thread the device's primary context, so inside `selected_device` one thread may
use what another allocated.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from cuda.bindings import runtime
from numpy.typing import DTypeLike

from rumex_perception.errors import RumexError

_DEVICE = 0  # CUDA_VISIBLE_DEVICES chooses among several


@contextmanager
def selected_device() -> Iterator[None]:
    """Selects our GPU, then restores the thread's previous one, where torch may be training."""
    earlier = _checked(runtime.cudaGetDevice())
    _checked(runtime.cudaSetDevice(_DEVICE))
    try:
        yield
    finally:
        _checked(runtime.cudaSetDevice(earlier))


def device_name() -> str:
    device = _checked(runtime.cudaGetDeviceProperties(_DEVICE))
    return f"{device.name.decode()} sm{device.major}{device.minor}"


class Buffer:
    """A host array and a GPU allocation of the same size."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.host = np.empty(shape, dtype)
        self.address = int(_checked(runtime.cudaMalloc(self.host.nbytes)))
        weakref.finalize(self, runtime.cudaFree, self.address)


class Stream:
    """A CUDA stream that does not wait for other streams, such as that of an engine build."""

    def __init__(self) -> None:
        self._stream = _checked(runtime.cudaStreamCreateWithFlags(runtime.cudaStreamNonBlocking))
        self.handle = int(self._stream)
        weakref.finalize(self, runtime.cudaStreamDestroy, self._stream)

    def upload(self, buffer: Buffer) -> None:
        kind = runtime.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._copy(buffer.address, buffer.host.ctypes.data, buffer.host.nbytes, kind)

    def download(self, buffer: Buffer) -> None:
        kind = runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._copy(buffer.host.ctypes.data, buffer.address, buffer.host.nbytes, kind)

    def wait(self) -> None:
        _checked(runtime.cudaStreamSynchronize(self._stream))

    def _copy(self, target: int, source: int, size: int, kind: Any) -> None:
        _checked(runtime.cudaMemcpyAsync(target, source, size, kind, self._stream))


def _checked(result: tuple[Any, ...]) -> Any:
    """Unpacks a CUDA call's (status, value) result, raising if the status is an error."""
    if result[0] == runtime.cudaError_t.cudaErrorMemoryAllocation:
        raise RumexError("The GPU is out of memory. Stop what else uses it, or use the CPU.")
    if result[0] != runtime.cudaError_t.cudaSuccess:
        raise RumexError(
            f"CUDA reports {result[0].name}. Check that this user can reach the GPU, and that "
            "cuda-python is no newer than the driver's CUDA."
        )
    return result[-1]
