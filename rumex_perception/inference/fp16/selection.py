"""Which nodes of a model may run in half precision.

Half precision has three decimal digits: enough for features, too few for a position on a map
or to tell a peak from its neighbour.
"""

from collections.abc import Sequence

import onnx
from onnx import NodeProto, TensorProto

from rumex_perception.errors import RumexError

HEAD_PREFIX = "head/"

_LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
_CAN_BE_HALF = _LAYERS | {
    *("Add", "Sub", "Mul", "Div"),
    *("Relu", "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh"),
    *("MaxPool", "AveragePool", "GlobalAveragePool", "Resize", "Pad"),
    *("Concat", "Split", "Slice", "Reshape", "Transpose", "Squeeze", "Unsqueeze"),
}


def halvable_nodes(model: onnx.ModelProto) -> set[int]:
    """The indices of the nodes to convert to half precision.

    Decoding stays in FP32, as do the first layer and the layers that compute heads or sampling
    grids.
    """
    nodes = model.graph.node
    heads = {name for node in nodes for name in node.output if name.startswith(HEAD_PREFIX)}
    if not heads:
        raise RumexError(
            "The model does not mark where its decoding starts. Write it again with `rumex export`."
        )
    grids = {node.input[1] for node in nodes if node.op_type == "GridSample"}
    body = _upstream(nodes, heads) - _downstream(nodes, heads)
    kept_fp32 = _upstream(nodes, heads | grids, last=_LAYERS)
    # The first layer may read raw pixels, and so subtract large numbers from each other.
    kept_fp32.update([index for index, node in enumerate(nodes) if node.op_type in _LAYERS][:1])
    floats = float_tensors(model)
    return {
        index
        for index in body - kept_fp32
        if nodes[index].op_type in _CAN_BE_HALF and floats.issuperset(nodes[index].output)
    }


def float_tensors(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        types[value.name] = value.type.tensor_type.elem_type
    return {name for name, kind in types.items() if kind == TensorProto.FLOAT}


def _upstream(
    nodes: Sequence[NodeProto], tensors: set[str], last: set[str] | None = None
) -> set[int]:
    """The nodes that compute `tensors`, tracing back up to and including an operator in `last`."""
    needed, found = set(tensors), set()
    for index, node in reversed(list(enumerate(nodes))):  # ONNX sorts nodes topologically
        if needed.intersection(node.output):
            found.add(index)
            if node.op_type not in (last or ()):
                needed.update(filter(None, node.input))
    return found


def _downstream(nodes: Sequence[NodeProto], tensors: set[str]) -> set[int]:
    reached, found = set(tensors), set()
    for index, node in enumerate(nodes):
        if reached.intersection(node.input):
            found.add(index)
            reached.update(filter(None, node.output))
    return found
