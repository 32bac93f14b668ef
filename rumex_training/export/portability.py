"""Checks that an exported ONNX file can run on every supported runtime."""

import copy
from typing import Any

import onnx
import onnxscript.optimizer
from onnx import TensorProto

from rumex_perception.arrays import Size
from rumex_perception.errors import RumexError

OPSET = 18
IR_VERSION = 10

# The operators that our graphs may use: those that TensorRT 10 runs without a plugin.
NATIVE_OPERATORS = frozenset(
    """
    Abs Add And ArgMax ArgMin Atan AveragePool BatchNormalization Cast Ceil Clip Concat Constant
    Conv ConvTranspose Cos Div Equal Exp Expand Flatten Floor Gather GatherElements GatherND Gemm
    Greater GreaterOrEqual GridSample Identity IsNaN Less LessOrEqual Log MatMul Max MaxPool Min Mod
    Mul Neg Not Or Pad Pow Reciprocal ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize
    Shape Sigmoid Sign Sin Slice Softmax Split Sqrt Squeeze Sub Tile TopK Transpose Unsqueeze Where
    """.split()  # noqa: SIM905
)

# TensorRT does not run these operators on these input types, although ONNX allows them.
_UNSUPPORTED_TYPES = {
    "Clip": {TensorProto.INT64, TensorProto.INT32},
    "Equal": {TensorProto.BOOL},
}


def remove_traces(model: onnx.ModelProto) -> None:
    """The exporter's metadata holds stack traces, which would reveal this computer's paths."""
    graph = model.graph
    parts: list[Any] = [graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in (*parts, *graph.initializer):
        del part.metadata_props[:]


def assert_portable(model: onnx.ModelProto, input_size: Size) -> None:
    """`input_size` is the size that a TensorRT engine would be built for."""
    graph = model.graph
    problems = []
    if [(each.domain, each.version) for each in model.opset_import] != [("", OPSET)]:
        problems.append(f"its opset is not {OPSET} alone")
    if model.ir_version > IR_VERSION:
        problems.append(f"its IR version is above {IR_VERSION}")
    if any(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in graph.initializer):
        problems.append("its weights are in another file")
    if not _is_static_at(model, input_size):
        problems.append("some shapes are not static at a given input size")
    if mistyped := _unsupported_type_uses(model):
        problems.append(f"it uses {', '.join(sorted(mistyped))}")
    if unsupported := {node.op_type for node in graph.node} - NATIVE_OPERATORS:
        problems.append(f"it uses {', '.join(sorted(unsupported))}")
    if _consumers(graph, graph.input[0].name) != {"Cast"}:
        problems.append("its bytes are not cast at once, as TensorRT demands")
    if problems:
        raise RumexError(
            f"The exported model would not run on every robot: {'; '.join(problems)}. "
            "Another version of torch or onnxscript may export it differently."
        )
    onnx.checker.check_model(model)


def _consumers(graph: onnx.GraphProto, tensor: str) -> set[str]:
    return {node.op_type for node in graph.node if tensor in node.input}


def _unsupported_type_uses(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {tensor.name: tensor.data_type for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        types[value.name] = value.type.tensor_type.elem_type
    return {
        f"{node.op_type} on {TensorProto.DataType.Name(types[node.input[0]])}"
        for node in graph.node
        if node.input and types.get(node.input[0]) in _UNSUPPORTED_TYPES.get(node.op_type, ())
    }


def _is_static_at(model: onnx.ModelProto, input_size: Size) -> bool:
    """Whether fixing the input's sides, as the engine's builder does, fixes every shape."""
    fixed = copy.deepcopy(model)
    for dim, side in zip(
        fixed.graph.input[0].type.tensor_type.shape.dim[1:3], input_size[::-1], strict=True
    ):
        dim.dim_value = side
    del fixed.graph.value_info[:]
    graph = onnx.shape_inference.infer_shapes(
        onnxscript.optimizer.optimize(fixed), data_prop=True
    ).graph
    tensors = (*graph.input, *graph.output, *graph.value_info)
    return all(dim.HasField("dim_value") for t in tensors for dim in t.type.tensor_type.shape.dim)
