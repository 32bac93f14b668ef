"""Tiny, real ONNX files in the project's model format, whose results are known exactly.

Keyword arguments beyond those named become fields of the model's `ModelInfo`.
"""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from rumex_perception.inference.backends.protocol import leaves_from
from rumex_perception.inference.model import (
    INPUT_NAME,
    ONNX_FILE,
    OUTPUT_NAMES,
    ModelInfo,
)
from rumex_perception.inference.onnx_file import METADATA_KEY
from rumex_perception.inference.reference import Reference
from rumex_perception.leaves import Leaves

_FEWEST_ROWS = 8


def straight_leaf(center=(0, 0), *, length=16, width=8, angle=0.0, score=0.9, has_stem=True):
    """One leaf whose keypoints lie on its axis. The stem is three quarters of the blade long."""
    steps = np.arange(-5, 3) if has_stem else np.maximum(np.arange(-5, 3), -2)
    keypoints = np.add(center, np.outer(steps * length / 4, [np.cos(angle), np.sin(angle)]))
    return Leaves([score], [center], [length], [width], [angle], [keypoints], [has_stem])


def write_fixed_model(folder, leaves, *, input_size=(64, 64), threshold=0.3, **info):
    """A model that gives `leaves`, in input pixels, whatever it sees. Returns `folder`."""
    padding = [straight_leaf(score=0)] * max(_FEWEST_ROWS - len(leaves), 1)
    rows = Leaves.concatenate([leaves, *padding])
    nodes = [
        helper.make_node("ReduceMin", ["head/brightness"], ["darkest"], keepdims=0),
        helper.make_node("Mul", ["darkest", "zero"], ["nothing"]),
        *(helper.make_node("Add", [f"leaf/{n}", "nothing"], [n]) for n in OUTPUT_NAMES),
    ]
    constants = {"zero": np.float32(0)}
    return _write(folder, nodes, constants, rows, input_size, threshold, info)


def write_spot_model(folder, *, leaf=None, input_size=(64, 64), threshold=0.3, **info):
    """A model whose one leaf is centred on its input's brightest pixel. Returns `folder`.

    The score is the mean of that pixel's channels over 255, and the first of equal pixels wins.
    `leaf` gives the shape, about (0, 0); the default is `straight_leaf()`.
    """
    width, height = input_size
    centers = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).reshape(-1, 2) + 0.5
    moved = ("center", "keypoints")
    kept = ("length", "width", "angle", "has_stem")
    nodes = [
        helper.make_node("Reshape", ["head/brightness", "flat"], ["cells"]),
        helper.make_node("TopK", ["cells", "one"], ["brightest", "cell"]),
        helper.make_node("Div", ["brightest", "white"], ["score"]),
        helper.make_node("Gather", ["centers", "cell"], ["spot"]),
        *(helper.make_node("Add", [f"leaf/{name}", "spot"], [name]) for name in moved),
        *(helper.make_node("Identity", [f"leaf/{name}"], [name]) for name in kept),
    ]
    constants = {
        "flat": np.array([-1]),
        "one": np.array([1]),
        "white": np.float32(3 * 255),
        "centers": centers.astype(np.float32),
    }
    rows = straight_leaf() if leaf is None else leaf
    return _write(folder, nodes, constants, rows, input_size, threshold, info)


def store_info(path, info):
    """Replace the metadata of the ONNX file at `path`."""
    model = onnx.load(path)
    helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    onnx.save(model, path)


def _write(folder, decoding, constants, rows, input_size, threshold, info):
    model = _assemble(decoding, constants, rows, input_size)
    fields = {"network": "fast", "reference": _reference(model, input_size)} | info
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / ONNX_FILE)
    store_info(folder / ONNX_FILE, ModelInfo(input_size=input_size, threshold=threshold, **fields))
    return folder


def _assemble(decoding, constants, rows, input_size):
    nodes = [
        helper.make_node("Cast", [INPUT_NAME], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["planes", "ones"], ["head/brightness"]),
        *decoding,
    ]
    columns = {name: column.astype(np.float32) for name, column in rows.columns().items()}
    constants = {
        "ones": np.ones((1, 3, 1, 1), np.float32),
        **constants,
        **{f"leaf/{name}": column for name, column in columns.items()},
    }
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(
        nodes,
        "leaves",
        [helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, (1, *input_size[::-1], 3))],
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, c.shape) for n, c in columns.items()],
        [numpy_helper.from_array(np.asarray(c), n) for n, c in constants.items() if n in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def _reference(model, input_size):
    picture = np.zeros((256, 256, 3), np.uint8)
    picture[5, 9] = 200
    reference = Reference.showing(picture)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    outputs = session.run(OUTPUT_NAMES, {INPUT_NAME: reference.picture(input_size)[None]})
    return reference.expecting(leaves_from(outputs))
