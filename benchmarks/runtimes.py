"""INT8 and OpenVINO against the default runtime: speed, and accuracy on labelled robot frames.

OpenVINO is installed apart, since its dependencies hold NumPy back and send telemetry:

    pip install --no-deps --target .cache/openvino openvino
    PYTHONPATH=.cache/openvino python benchmarks/runtimes.py
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import onnx
import openvino
from field_set import METRICS, FieldSet, add_arguments
from onnxruntime import quantization
from side_by_side import CORES, Contender, describe_machine, interleave

from rumex_perception.inference.backends.onnx_runtime import OnnxRuntimeBackend
from rumex_perception.inference.backends.protocol import leaves_from
from rumex_perception.inference.fp16.selection import halvable_nodes
from rumex_perception.inference.model import INPUT_NAME, OUTPUT_NAMES, Model

DEFAULT = "ONNX Runtime, FP32 (the default)"


class CalibrationImages(quantization.CalibrationDataReader):
    def __init__(self, images):
        self._feeds = ({INPUT_NAME: image[None]} for image in images)

    def get_next(self):
        return next(self._feeds, None)


def quantized(model, images, folder):
    """Quantizes the layers that half precision converts.

    It calibrates on the scored frames, so INT8's accuracy comes out optimistic.
    """
    graph = onnx.load(model.path)
    for index, node in enumerate(graph.graph.node):
        node.name = str(index)
    quantization.quantize_static(
        graph,
        folder / "int8.onnx",
        CalibrationImages(images),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["Conv", "Add", "Relu", "Clip", "Resize", "Concat", "MaxPool"],
        nodes_to_quantize=[str(index) for index in halvable_nodes(graph)],
    )
    return Model(folder / "int8.onnx", model.info)


def openvino_runner(model, threads):
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",  # the default is bfloat16 where the CPU has it
    }
    core = openvino.Core()
    graph = core.read_model(model.path)
    # OpenVINO 2026.5 gives wrong angles once it has optimised decoding's Where nodes.
    # Making them outputs keeps them as they are.
    nodes = onnx.load(model.path).graph.node
    graph.add_outputs([node.output[0] for node in nodes if node.op_type == "Where"])
    request = core.compile_model(graph, "CPU", settings).create_infer_request()

    def run(image):
        outputs = request.infer({INPUT_NAME: image[None]})
        return leaves_from([outputs[name] for name in OUTPUT_NAMES])

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--threads", type=int, default=CORES)
    options = parser.parse_args()
    model, threads = Model.open(options.model), options.threads
    field = FieldSet(options.data, model)
    with tempfile.TemporaryDirectory() as folder:
        int8 = quantized(model, field.inputs, Path(folder))
        runners = {
            DEFAULT: OnnxRuntimeBackend(model, threads).run,
            "ONNX Runtime, INT8": OnnxRuntimeBackend(int8, threads).run,
            "OpenVINO, FP32": openvino_runner(model, threads),
            "OpenVINO, INT8": openvino_runner(int8, threads),
        }
        contenders = {n: Contender(partial(run, field.inputs[0])) for n, run in runners.items()}
        times = interleave(contenders, options.rounds)

    print(f"{describe_machine(threads)}, OpenVINO {openvino.__version__}\n")
    print(f"| Runtime | p50 ms | p95 ms | Times faster | {' | '.join(METRICS)} |")
    print("|---|---|---|---|---|---|")
    for name, took in times.items():
        speed = f"{took.p50:.1f} | {took.p95:.1f} | {times[DEFAULT].p50 / took.p50:.2f}"
        print(f"| {name} | {speed} | {field.scores(field.detect(runners[name]))} |")


if __name__ == "__main__":
    main()
