"""Writes half-precision models, which must reproduce the full model's reference result."""

from pathlib import Path

import onnx

from rumex_perception.errors import RumexError
from rumex_perception.files import write_atomically
from rumex_perception.inference.backends.onnx_runtime import OnnxRuntimeBackend
from rumex_perception.inference.backends.protocol import Backend
from rumex_perception.inference.backends.self_check import HALF_TOLERANCE, HALVED, check, is_half
from rumex_perception.inference.fp16.graph import emulated, to_half
from rumex_perception.inference.model import Model
from rumex_perception.inference.onnx_file import assembled, read_graph
from rumex_perception.scratch import scratch_folder


def write_half(full: Model, path: Path) -> Model:
    """Writes nothing unless half precision reproduces the reference result."""
    if is_half(full):
        raise RumexError(f"{full.path} is in half precision already. Use it as it is.")
    check(OnnxRuntimeBackend(full), full)
    graph = _halved(full)
    info = full.info.model_copy(update={"lineage": (*full.info.lineage, HALVED)})
    content = assembled(graph.SerializeToString(), info.model_dump_json(), full.encoder_graph())
    if path.exists() and path.read_bytes() != content:
        raise RumexError(f"{path} exists and is another model. Remove it, or choose another --out.")
    _check_half(_emulate(graph, full), full)
    write_atomically(path, content)
    return Model(path, info)


def emulate_half(full: Model, threads: int = 0) -> Backend:
    """A CPU backend that matches half precision on a GPU, apart from the order of summation."""
    return _emulate(_halved(full), full, threads)


def _halved(full: Model) -> onnx.ModelProto:
    return to_half(onnx.load_from_string(read_graph(full.path)))


def _emulate(half: onnx.ModelProto, full: Model, threads: int = 0) -> Backend:
    with scratch_folder() as folder:
        path = folder / "emulated.onnx"
        onnx.save(emulated(half), path)
        return OnnxRuntimeBackend(Model(path, full.info), threads)


def _check_half(half: Backend, full: Model) -> None:
    reference = full.info.reference
    assert reference is not None
    found = half.run(reference.picture(full.input_size))
    if mismatch := reference.mismatch(found, *HALF_TOLERANCE):
        raise RumexError(
            f"In half precision {full.path} gives other results: {mismatch}. "
            "Keep this model in full precision."
        )
