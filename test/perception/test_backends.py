import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from support.models import store_info, straight_leaf, write_fixed_model, write_spot_model
from support.networks import noise, write_convolutional_model

from rumex_perception.errors import RumexError
from rumex_perception.inference.backends import choice, onnx_runtime, open_backend
from rumex_perception.inference.fp16.models import write_half
from rumex_perception.inference.model import STARTER, Model
from rumex_perception.inference.onnx_file import read_graph
from rumex_perception.inference.reference import difference
from rumex_perception.leaves import Leaves

HAS_TENSORRT = bool(find_spec("tensorrt"))
HAS_CUDA = onnx_runtime.has_cuda()
needs_tensorrt = pytest.mark.skipif(not HAS_TENSORRT, reason="TensorRT is not installed")
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="onnxruntime-gpu is not installed")
without_gpu = pytest.mark.skipif(HAS_TENSORRT or HAS_CUDA, reason="a GPU runtime is installed")
every_backend = pytest.mark.parametrize(
    "name",
    ["cpu", pytest.param("cuda", marks=needs_cuda), pytest.param("tensorrt", marks=needs_tensorrt)],
)


@pytest.fixture
def spot(tmp_path):
    return Model.open(write_spot_model(tmp_path / "spot", input_size=(96, 64)))


def lit_at(x, y):
    image = np.zeros((64, 96, 3), np.uint8)
    image[y, x] = 255
    return image


def alter_weights(model, name, change):
    graph = onnx.load(model.path)
    (tensor,) = (tensor for tensor in graph.graph.initializer if tensor.name == name)
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor)), name))
    onnx.save(graph, model.path)


@every_backend
def test_each_run_answers_its_own_image_on_another_thread(spot, name):
    backend = open_backend(spot, name)
    with ThreadPoolExecutor(1) as thread:
        first, second = thread.map(backend.run, [lit_at(90, 60), lit_at(3, 7)])
    assert (backend.name, backend.fallbacks) == (name, ())
    assert first.center.tolist() == [[90.5, 60.5]]
    assert second.center.tolist() == [[3.5, 7.5]]


@every_backend
def test_full_and_half_precision_agree_with_the_cpu(tmp_path, name):
    full = Model.open(write_convolutional_model(tmp_path / "model"))
    expected = open_backend(full, "cpu").run(noise(seed=1))[:2]
    for model, score in ((full, 1e-5), (write_half(full, tmp_path / "half.onnx"), 5e-3)):
        apart = difference(expected, open_backend(model, name).run(noise(seed=1)))
        assert apart.pixels.max() < 0.05
        assert apart.score.max() < score


@every_backend
def test_the_starter_passes_its_self_check_in_both_precisions(tmp_path, name):
    full = Model.open(STARTER)
    half = write_half(full, tmp_path / "half.onnx")
    assert [open_backend(model, name).name for model in (full, half)] == [name, name]
    assert len(read_graph(half.path)) < 0.7 * len(read_graph(full.path))


@every_backend
@pytest.mark.parametrize(
    ("weights", "change", "complaint"),
    [
        ("centers", lambda centers: centers + 1, "self-check.* off by 1 px"),
        ("ones", lambda ones: ones * 0.99, "self-check"),
        ("centers", lambda centers: centers * np.nan, "not finite"),
    ],
)
def test_wrong_numbers_are_refused_at_load(spot, name, weights, change, complaint):
    alter_weights(spot, weights, change)
    with pytest.raises(RumexError, match=complaint):
        open_backend(spot, name)


def test_tied_rows_may_come_in_any_order(tmp_path):
    leaves = Leaves.concatenate([straight_leaf((10, 10)), straight_leaf((40, 30))])
    reference = Model.open(write_fixed_model(tmp_path / "a", leaves)).info.reference
    swapped = Model.open(write_fixed_model(tmp_path / "b", leaves[::-1], reference=reference))
    assert open_backend(swapped, "cpu").run(noise((64, 64))).center[0].tolist() == [40, 30]


def test_a_model_without_a_reference_is_refused(spot):
    store_info(spot.path, spot.info.model_copy(update={"reference": None}))
    with pytest.raises(RumexError, match="no reference result"):
        open_backend(Model.open(spot.path))


def test_a_graph_that_does_not_fit_its_metadata_is_refused(spot):
    misdescribed = replace(spot, info=spot.info.model_copy(update={"input_size": (32, 32)}))
    with pytest.raises(RumexError, match="could not run the model"):
        open_backend(misdescribed, "cpu")


def test_an_unknown_backend_is_refused_with_the_choices(spot):
    with pytest.raises(RumexError, match="auto, tensorrt, cuda, cpu"):
        open_backend(spot, "gpu")


@without_gpu
@pytest.mark.parametrize(("name", "remedy"), [("cuda", "onnxruntime-gpu"), ("tensorrt", r"\[gpu]")])
def test_asking_for_a_gpu_never_gives_the_cpu(spot, name, remedy):
    with pytest.raises(RumexError, match=remedy):
        open_backend(spot, name)


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnx_runtimes_own_fall_back_to_the_cpu_is_caught(spot, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "has_cuda", lambda: True)
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    with pytest.raises(RumexError, match="could not start CUDA"):
        open_backend(spot, "cuda")


@without_gpu
@pytest.mark.parametrize("gpu_present", [False, True])
def test_auto_reports_its_choice_and_an_idle_gpu(spot, tmp_path, monkeypatch, caplog, gpu_present):
    driver = tmp_path / "nvidiactl"
    if gpu_present:
        driver.touch()
    monkeypatch.setattr(choice, "_NVIDIA_DRIVER_FILES", (driver,))
    with caplog.at_level(logging.INFO, "rumex_perception"):
        backend = open_backend(spot)
    warnings = [record for record in caplog.records if record.levelno == logging.WARNING]
    assert backend.name == "cpu"
    assert "on the cpu backend" in caplog.text
    assert len(backend.fallbacks) == len(warnings) == gpu_present
    assert all(reason.startswith("tensorrt: ") for reason in backend.fallbacks)


@without_gpu
def test_auto_survives_a_broken_tensorrt_installation(spot, tmp_path, monkeypatch):
    (tmp_path / "tensorrt.py").write_text("raise OSError('libnvinfer.so.10: cannot open')")
    monkeypatch.syspath_prepend(tmp_path)
    backend = open_backend(spot)
    assert backend.name == "cpu"
    assert "libnvinfer" in backend.fallbacks[0]


@needs_tensorrt
def test_an_engine_is_built_once_and_again_if_damaged(spot, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert open_backend(spot).name == "tensorrt"
    open_backend(spot, "tensorrt")
    assert caplog.text.count("Building") == 1
    (engine,) = (tmp_path / "cache").rglob("*.engine")
    engine.write_bytes(b"from another release")
    assert open_backend(spot, "tensorrt").run(lit_at(1, 2)).center.tolist() == [[1.5, 2.5]]
    assert caplog.text.count("Building") == 2


def test_cuda_errors_are_named():
    runtime = pytest.importorskip("cuda.bindings.runtime")
    from rumex_perception.inference.backends import gpu

    try:
        if runtime.cudaGetDeviceCount()[1]:
            pytest.skip("a GPU is present")
    except RuntimeError:
        pytest.skip("this cuda-python makes no call without a driver")
    selecting = gpu.selected_device().__enter__
    for call in (selecting, gpu.device_name, gpu.Stream, lambda: gpu.Buffer((2,), "f4")):
        with pytest.raises(RumexError, match="CUDA reports cudaError"):
            call()


def test_no_thread_leaves_the_cores_that_the_process_was_given():
    program = """
import os
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
from rumex_perception import Detector
detector = Detector.open(backend="cpu")
print(len({core for t in os.listdir("/proc/self/task") for core in os.sched_getaffinity(int(t))}))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


def test_opening_a_model_for_tensorrt_does_not_import_onnx_runtime():
    program = """
import contextlib, sys
from rumex_perception import Detector
from rumex_perception.errors import RumexError
with contextlib.suppress(RumexError):
    Detector.open(backend="tensorrt")
sys.exit("onnxruntime" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
