"""Inference through ONNX Runtime, on the CPU or with CUDA."""

import os
from typing import Any

import onnxruntime

from rumex_perception.arrays import RgbImage
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends.protocol import BackendName, leaves_from
from rumex_perception.inference.model import INPUT_NAME, OUTPUT_NAMES, Model
from rumex_perception.inference.onnx_file import read_graph
from rumex_perception.leaves import Leaves
from rumex_perception.parallel import usable_cores

_CUDA = "CUDAExecutionProvider"


def has_cuda() -> bool:
    return _CUDA in onnxruntime.get_available_providers()


class OnnxRuntimeBackend:
    name: BackendName = "cpu"
    fallbacks: tuple[str, ...] = ()
    _provider: Any = "CPUExecutionProvider"

    def __init__(self, model: Model, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        # By default ONNX Runtime pins a thread to every core, even those that taskset excludes.
        confined = usable_cores() != os.cpu_count()
        options.intra_op_num_threads = threads or (usable_cores() if confined else 0)
        # Spinning between frames would take the cores that the rest of the robot needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            read_graph(model.path), options, [self._provider]
        )
        self._session.disable_fallback()

    def run(self, image: RgbImage) -> Leaves:
        try:
            outputs = self._session.run(OUTPUT_NAMES, {INPUT_NAME: image[None]})
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise RumexError(
                f"The {self.name} backend could not run the model: {error}. "
                "`rumex doctor` checks the model and the installation."
            ) from error
        return leaves_from(outputs)


class CudaBackend(OnnxRuntimeBackend):
    name: BackendName = "cuda"
    # TF32 is off because its mantissa is no longer than half precision's.
    _provider = (_CUDA, {"use_tf32": "0"})

    def __init__(self, model: Model, threads: int = 0) -> None:
        if not has_cuda():
            raise RumexError(
                "This ONNX Runtime was built without CUDA. Run "
                "`pip uninstall onnxruntime` and then `pip install 'onnxruntime-gpu[cuda,cudnn]'`."
            )
        onnxruntime.preload_dlls()
        super().__init__(model, threads)
        # When CUDA fails to start, ONNX Runtime logs a line and carries on with the CPU.
        if _CUDA not in self._session.get_providers():
            raise RumexError(
                "ONNX Runtime could not start CUDA; its log above names what is missing. "
                "Install the driver, CUDA and cuDNN that this onnxruntime-gpu was built for."
            )
