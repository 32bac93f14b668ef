"""A real ONNX model that reads its leaves from numbers written into the picture's corner.

It puts true leaves through the unchanged node. Pictures must be of the model's input size.
"""

import numpy as np
from onnx import helper
from support.models import _write, straight_leaf

from rumex_perception.leaves import Leaves

_ROWS, _COLUMNS = 64, 23
_STEP, _LOWEST = 1 / 2048, -4096  # a pixel's 24 bits hold one number


def picture_of(leaves, background):
    image = background.copy()
    image[:_ROWS, :_COLUMNS] = round(-_LOWEST / _STEP) >> np.array([16, 8, 0]) & 255  # zeros
    if len(leaves):
        table = np.hstack([c.reshape(len(leaves), -1) for c in leaves.columns().values()])
        whole = np.rint((table - _LOWEST) / _STEP).astype(int)
        image[: len(leaves), :_COLUMNS] = whole[..., None] >> (16, 8, 0) & 255
    return image


def true_picture(drive, frame):
    """A simulated frame's picture, with its true leaves written in."""
    return picture_of(frame.leaves(drive), frame.picture(drive))


def write_oracle_model(folder, size, **info):
    rows = Leaves.concatenate([straight_leaf()] * _ROWS)
    constants = {
        "corner": np.array([0, 0, 0]),
        "far corner": np.array([1, _ROWS, _COLUMNS]),
        "place values": np.float32([65536, 256, 1]) * np.float32(_STEP),
        "lowest": np.float32(_LOWEST),
        "widths": np.array([column[0].size for column in rows.columns().values()]),
    }
    nodes = [
        helper.make_node("Slice", ["floats", "corner", "far corner"], ["digits"]),
        helper.make_node("MatMul", ["digits", "place values"], ["raised"]),
        helper.make_node("Add", ["raised", "lowest"], ["table"]),
        helper.make_node(
            "Split", ["table", "widths"], [f"flat/{n}" for n in rows.columns()], axis=2
        ),
    ]
    for name, column in rows.columns().items():
        constants[f"shape/{name}"] = np.array(column.shape)
        nodes.append(helper.make_node("Reshape", [f"flat/{name}", f"shape/{name}"], [name]))
    return _write(folder, nodes, constants, rows, size, 0.3, info)
