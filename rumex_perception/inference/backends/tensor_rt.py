"""Inference through the part of TensorRT's API that releases 10 and 11 share."""

import logging
from functools import partial
from typing import Any

import numpy as np
import tensorrt as trt

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends import gpu
from rumex_perception.inference.backends.engine_cache import engine_path, load_or_build
from rumex_perception.inference.backends.protocol import BackendName, leaves_from
from rumex_perception.inference.model import INPUT_NAME, OUTPUT_NAMES, Model
from rumex_perception.inference.onnx_file import read_graph
from rumex_perception.leaves import Leaves

_LOG = trt.Logger(trt.Logger.WARNING)  # TensorRT keeps its first logger for the whole process

logger = logging.getLogger(__name__)


class TensorRtBackend:
    name: BackendName = "tensorrt"
    fallbacks: tuple[str, ...] = ()

    @gpu.selected_device()
    def __init__(self, model: Model) -> None:
        if int(trt.__version__.split(".")[0]) < 10:
            raise RumexError(f"TensorRT {trt.__version__} is too old. Install 10 or 11.")
        graph = read_graph(model.path)
        path = engine_path(graph, trt.__version__, gpu.device_name())
        self._runtime = trt.Runtime(_LOG)
        self._engine = load_or_build(
            path, self._runtime.deserialize_cuda_engine, partial(_build, graph, model.input_size)
        )
        self._context = self._engine.create_execution_context()
        _require(self._context is not None, "start the engine")
        self._stream = gpu.Stream()
        self._input = self._bind(INPUT_NAME)
        self._outputs = [self._bind(name) for name in OUTPUT_NAMES]
        logger.info("The TensorRT engine is %s.", path)

    @gpu.selected_device()
    def run(self, image: RgbImage) -> Leaves:
        np.copyto(self._input.host, image)
        self._stream.upload(self._input)
        _require(self._context.execute_async_v3(self._stream.handle), "run the engine")
        for output in self._outputs:
            self._stream.download(output)
        self._stream.wait()
        return leaves_from([output.host.copy() for output in self._outputs])

    def _bind(self, name: str) -> gpu.Buffer:
        shape = tuple(self._engine.get_tensor_shape(name))
        buffer = gpu.Buffer(shape, trt.nptype(self._engine.get_tensor_dtype(name)))
        _require(self._context.set_tensor_address(name, buffer.address), f"bind '{name}'")
        return buffer


def _build(graph: bytes, input_size: Size) -> bytes:
    logger.warning("Building a TensorRT engine for this GPU. It is done once, and takes minutes.")
    builder = trt.Builder(_LOG)
    # Strongly typed: each layer runs in the precision that the ONNX graph gives it.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, _LOG)
    if not parser.parse(graph):
        reasons = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise RumexError(f"TensorRT can't read the model: {reasons}. Choose another backend.")
    # Fixing the input's shape makes every shape in the graph static.
    network.get_input(0).shape = (1, *input_size[::-1], 3)
    config = builder.create_builder_config()
    # TF32 is off because its mantissa is no longer than half precision's.
    config.clear_flag(trt.BuilderFlag.TF32)
    plan: Any = builder.build_serialized_network(network, config)
    _require(plan is not None, "build an engine")
    return bytes(memoryview(plan))


def _require(succeeded: bool, action: str) -> None:
    """Raises on failure, which TensorRT signals only by logging it and returning False or None."""
    if not succeeded:
        raise RumexError(
            f"TensorRT could not {action}; its log above says why. "
            "Free some GPU memory, or choose another backend."
        )
