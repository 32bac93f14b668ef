"""Writes a model folder, after checking the ONNX file against the network it came from."""

import logging
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from rumex_perception.errors import RumexError
from rumex_perception.files import new_folder, write_atomically
from rumex_perception.imaging.letterbox import SIDE_STEP, SMALLEST_SIDE
from rumex_perception.inference.backends.protocol import leaves_from
from rumex_perception.inference.fp16.selection import HEAD_PREFIX
from rumex_perception.inference.model import (
    INPUT_NAME,
    ONNX_FILE,
    OUTPUT_NAMES,
    STARTER,
    ModelInfo,
)
from rumex_perception.inference.onnx_file import assembled, read_encoder
from rumex_perception.inference.reference import Reference
from rumex_perception.species.encoder import digest_of
from rumex_training.export.portability import IR_VERSION, OPSET, assert_portable, remove_traces
from rumex_training.export.weights import read_weights, write_weights
from rumex_training.network.base import LeafNetwork, as_input
from rumex_training.synthesis import draw_scene

_TIED_SCORES = 1e-5


def save_model(network: LeafNetwork, info: ModelInfo, out: Path) -> None:
    with new_folder(out) as draft:
        write_model_files(network, info, draft)


def write_model_files(
    network: LeafNetwork, info: ModelInfo, folder: Path, encoder: bytes | None = None
) -> None:
    (folder / ONNX_FILE).write_bytes(checked_onnx(network, info, encoder))
    write_weights(network, info, folder)


def export_again(folder: Path) -> None:
    network, info = read_weights(folder)
    write_atomically(folder / ONNX_FILE, checked_onnx(network, info, encoder_for(info, folder)))


def encoder_for(info: ModelInfo, *models: Path) -> bytes:
    """The encoder that the model's probe was fitted to, from one of these models or the starter."""
    if info.probe is None:
        return b""
    for model in (*models, STARTER):
        with suppress(RumexError, OSError):  # the file is missing or damaged
            encoder = read_encoder(model / ONNX_FILE if model.is_dir() else model)
            if digest_of(encoder) == info.probe.encoder:
                return encoder
    raise RumexError(
        f"This model's second look is stored only in its {ONNX_FILE}, which is missing or damaged. "
        "Copy that file again."
    )


class _Exported(nn.Module):
    def __init__(self, network: LeafNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        heads = self.network.heads_for_export(as_input(image))
        return *(column[0] for column in self.network.decode_for_export(heads)), *heads.values()


def checked_onnx(network: LeafNetwork, info: ModelInfo, encoder: bytes | None = None) -> bytes:
    """A whole model.onnx. `encoder` is that of its second look; by default the starter's."""
    network = network.cpu().eval()
    reference = Reference.showing(draw_scene(np.random.default_rng(1), (256, 256))[0])
    picture = reference.picture(info.input_size)
    [expected] = network.find([picture])
    if np.ptp(expected.score) < _TIED_SCORES:
        raise RumexError(
            "The network gives every place the same score, so it finds nothing and no runtime can "
            "be checked against it. Train it for more steps."
        )
    reference = reference.expecting(expected)
    model = _traced(network, torch.from_numpy(picture[None]), info.any_shape)
    metadata = info.model_copy(update={"reference": reference}).model_dump_json()
    assert_portable(model, info.input_size)
    content: bytes = model.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    found = leaves_from(session.run(OUTPUT_NAMES, {INPUT_NAME: picture[None]}))
    if problem := reference.mismatch(found, pixels=0.1, score=1e-3):
        raise RumexError(f"The exported model differs from PyTorch: {problem}. It was not written.")
    return assembled(content, metadata, encoder or encoder_for(info))


def _traced(network: LeafNetwork, image: Tensor, any_shape: bool) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    steps = (torch.export.Dim(name, min=SMALLEST_SIDE // SIDE_STEP) for name in ("rows", "columns"))
    free_sides = {axis: SIDE_STEP * count for axis, count in enumerate(steps, start=1)}
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        heads = [HEAD_PREFIX + name for name in network.heads_for_export(as_input(image))]
        program = torch.onnx.export(
            _Exported(network).eval(),
            (image,),
            input_names=[INPUT_NAME],
            output_names=[*OUTPUT_NAMES, *heads],
            opset_version=OPSET,
            dynamic_shapes=(free_sides,) if any_shape else None,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    graph = model.graph
    graph.value_info.extend(graph.output[len(OUTPUT_NAMES) :])
    del graph.output[len(OUTPUT_NAMES) :]
    remove_traces(model)
    return model
