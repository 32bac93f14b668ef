"""Inference through ONNX Runtime."""

import onnxruntime

from rumex_perception.arrays import RgbImage
from rumex_perception.backends.protocol import leaves_from
from rumex_perception.leaves import Leaves
from rumex_perception.model import INPUT_NAME, OUTPUT_NAMES, Model


class OnnxRuntimeBackend:
    name = "cpu"

    def __init__(self, model: Model, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            model.path, options, providers=["CPUExecutionProvider"]
        )

    def run(self, image: RgbImage) -> Leaves:
        return leaves_from(self._session.run(OUTPUT_NAMES, {INPUT_NAME: image[None]}))
