from importlib.util import find_spec

import pytest
from support.networks import write_convolutional_model

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.doctor.camera import check_camera
from rumex_perception.doctor.examination import Check, examine
from rumex_perception.doctor.finding import Verdict
from rumex_perception.doctor.versions import clashes, installed_packages
from rumex_perception.errors import RumexError

SLOW = ("--skip", "camera", "--skip", "training")
HUMBLE = {"numpy": "1.26.4", "onnxruntime": "1.23.2", "opencv-python-headless": "4.11"}


def report(result):
    rows = (line.split(maxsplit=2) for line in result.stdout.splitlines())
    return {check: (verdict, text) for verdict, check, text in rows}


def test_a_sound_model_passes(tmp_path, rumex):
    model = write_convolutional_model(tmp_path / "[red] model")
    found = report(rumex("doctor", "--model", model, "--backend", "cpu", *SLOW))
    assert list(found) == [check.value for check in Check]
    assert found["backend"][0] == found["half"][0] == "OK"
    assert str(model) in found["backend"][1]
    assert "p95" in found["latency"][1]


def test_a_damaged_model_fails_once_and_the_rest_goes_on(tmp_path, rumex):
    (tmp_path / "model.onnx").write_bytes(b"cut")
    found = report(rumex("doctor", "--model", tmp_path, *SLOW, status=1))
    verdicts = [found[check][0] for check in ("backend", "half", "latency", "training")]
    assert verdicts == ["FAIL", "SKIP", "SKIP", "SKIP"]
    assert "copy it again" in found["backend"][1]


def test_overflow_in_half_precision_is_a_warning_for_a_full_model(tmp_path):
    model = write_convolutional_model(tmp_path / "model", gain=1e6)
    found = dict(examine(model, "cpu", set(Check) - {Check.HALF}))
    assert found[Check.HALF].verdict is Verdict.WARN


@pytest.mark.skipif(bool(find_spec("lightning")), reason="the train extra is installed")
def test_a_robot_is_not_asked_to_train():
    found = dict(examine(None, "cpu", set(Check) - {Check.TRAINING}))
    assert "train extra is not installed" in found[Check.TRAINING].text


@pytest.mark.parametrize(
    ("more", "python", "verdict", "words"),
    [
        ({"onnxruntime-gpu": "1.23.2"}, "3.10", Verdict.FAIL, "uninstall onnxruntime onnxruntime-"),
        ({"opencv-python": "4.11"}, "3.10", Verdict.WARN, "overwrite each other"),
        ({"numpy": "2.2.6"}, "3.10", Verdict.WARN, "NumPy 1"),
        ({"tensorrt": "8.6.2"}, "3.10", Verdict.WARN, "10 or 11"),
        ({}, "3.12", Verdict.WARN, "Python 3.10"),
    ],
)
def test_clashes_are_named(more, python, verdict, words):
    (finding,) = clashes(HUMBLE | more, "humble", python)
    assert finding.verdict is verdict
    assert words in finding.text


def test_sound_installations_have_no_clash():
    assert not list(clashes(HUMBLE | {"tensorrt": "10.3.0"}, "humble", "3.10"))
    assert not list(clashes(HUMBLE | {"numpy": "2.3.0"}, None, "3.13"))


def test_installed_packages_go_by_their_normal_names():
    assert {"numpy", "pyyaml", "typing-extensions"} <= installed_packages().keys()


def test_the_camera_check_reads_colour_and_depth(tmp_path):
    pytest.importorskip("pyrealsense2")
    from support.realsense import write_recording

    recording = write_recording(tmp_path, with_depth=False)
    found = list(check_camera(CameraSettings(recording=str(recording))))
    assert found[0].verdict is Verdict.OK
    assert "320x240" in found[0].text
    assert "little depth" in found[-1].text
    with pytest.raises(RumexError, match="--skip camera"):
        list(check_camera(CameraSettings(recording=str(tmp_path / "gone.bag"))))
