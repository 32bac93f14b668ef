"""Rewrites a graph so that the network's body runs in half precision."""

import copy

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from rumex_perception.errors import RumexError
from rumex_perception.inference.fp16.selection import float_tensors, halvable_nodes

_HALF = ":half"  # the suffix of every half-precision tensor's name


def to_half(full: onnx.ModelProto) -> onnx.ModelProto:
    """Returns a half-precision copy with the same inputs, outputs and metadata."""
    chosen, floats = halvable_nodes(full), float_tensors(full)
    weights = {tensor.name: tensor for tensor in full.graph.initializer}
    available = {*weights, *(value.name for value in full.graph.input), ""}
    nodes = []
    for index, node in enumerate(copy.deepcopy(full.graph).node):
        if index in chosen:
            _use_half_tensors(node, floats)
        for name in [name for name in dict.fromkeys(node.input) if name not in available]:
            full_name = name.removesuffix(_HALF)
            if full_name in weights:
                weights[name] = _halved(weights[full_name])
            elif name.endswith(_HALF):
                nodes.append(_cast(full_name, name, TensorProto.FLOAT16))
            else:
                nodes.append(_cast(name + _HALF, name, TensorProto.FLOAT))
        nodes.append(node)
        available.update(node.input, node.output)
    return _rebuilt(full, nodes, list(weights.values()))


def emulated(half: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph in FP32, with each half-precision result rounded as a GPU would store it.

    ONNX Runtime's CPU provider would run the half-precision graph with FP32 between its layers,
    which hides both rounding and overflow.
    """
    nodes = []
    for node in copy.deepcopy(half.graph).node:
        nodes.append(node)
        for slot, name in enumerate(node.output):
            if name.endswith(_HALF):
                node.output[slot] = f"{name}:exact"
                nodes.append(_cast(f"{name}:exact", f"{name}:rounded", TensorProto.FLOAT16))
                nodes.append(_cast(f"{name}:rounded", name, TensorProto.FLOAT))
    weights = [
        numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
        if tensor.name.endswith(_HALF)
        else tensor
        for tensor in half.graph.initializer
    ]
    return _rebuilt(half, nodes, weights)


def _use_half_tensors(node: NodeProto, floats: set[str]) -> None:
    data = 1 if node.op_type == "Resize" else len(node.input)  # Resize's scales stay FP32
    node.input[:data] = [name + _HALF if name in floats else name for name in node.input[:data]]
    node.output[:] = [name + _HALF for name in node.output]


def _halved(tensor: TensorProto) -> TensorProto:
    values = numpy_helper.to_array(tensor)
    if (np.abs(values[np.isfinite(values)]) > np.finfo(np.float16).max).any():
        raise RumexError(
            f"The weights '{tensor.name}' are too large for half precision. "
            "Keep this model in full precision."
        )
    return numpy_helper.from_array(values.astype(np.float16), tensor.name + _HALF)


def _cast(source: str, target: str, kind: int) -> NodeProto:
    return helper.make_node("Cast", [source], [target], name=f"{source} to {target}", to=kind)


def _rebuilt(
    model: onnx.ModelProto, nodes: list[NodeProto], weights: list[TensorProto]
) -> onnx.ModelProto:
    used = {name for node in nodes for name in node.input}
    used.update(value.name for value in model.graph.output)
    kept = [tensor for tensor in weights if tensor.name in used]
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, kept)
    rebuilt = copy.deepcopy(model)
    rebuilt.graph.CopyFrom(graph)
    onnx.checker.check_model(rebuilt, full_check=True)
    return rebuilt
