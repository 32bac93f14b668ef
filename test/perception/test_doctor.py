import logging
from importlib.util import find_spec

import pytest
import yaml
from support.networks import write_convolutional_model

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.doctor.camera import check_cameras
from rumex_perception.doctor.examination import CheckName, conclusion, examine
from rumex_perception.doctor.finding import Grade
from rumex_perception.doctor.versions import clashes, installed_packages

SLOW = ("--skip", "camera", "--skip", "training")
HUMBLE = {"numpy": "1.26.4", "onnxruntime": "1.23.2", "opencv-python-headless": "4.11"}


def report(result):
    rows = (line.split(maxsplit=2) for line in result.stdout.splitlines())
    return {check: (grade, text) for grade, check, text in rows}


def test_a_sound_model_passes(tmp_path, rumex):
    model = write_convolutional_model(tmp_path / "[red] model")
    result = rumex("doctor", "--model", model, "--backend", "cpu", *SLOW)
    assert "Ready" not in result.stderr and "site, camera" in result.stderr
    found = report(result)
    assert list(found) == [check.value for check in CheckName]
    assert found["backend"][0] == found["half"][0] == "OK"
    assert str(model) in found["backend"][1]
    assert "p95" in found["latency"][1]


def test_a_damaged_model_fails_once_and_the_rest_goes_on(tmp_path, rumex):
    (tmp_path / "model.onnx").write_bytes(b"cut")
    found = report(rumex("doctor", "--model", tmp_path, *SLOW, status=1))
    grades = [found[check][0] for check in ("backend", "half", "latency", "training")]
    assert grades == ["FAIL", "SKIP", "SKIP", "SKIP"]
    assert "copy it again" in found["backend"][1]


@pytest.mark.parametrize("skipped", list(CheckName))
def test_ready_needs_every_check_that_a_robot_depends_on(skipped):
    grades = [(check, Grade.SKIP if check is skipped else Grade.WARN) for check in CheckName]
    assert (conclusion(grades) == "Ready.") == (skipped.value in ("half", "training"))


def test_the_site_file_is_checked_and_says_who_runs_the_camera(tmp_path):
    site, others = tmp_path / "site.yaml", set(CheckName) - {CheckName.SITE, CheckName.CAMERA}
    site.write_text("driver: {image: /eye/image, camera_info: /eye/info}")
    found = dict(examine(None, "cpu", others, site))
    assert "/eye/image" in found[CheckName.SITE].text
    assert "Another driver" in found[CheckName.CAMERA].text
    site.write_text("namespce: husky")
    finding = dict(examine(None, "cpu", others, site))[CheckName.SITE]
    assert finding.grade is Grade.FAIL and "namespce" in finding.text


def test_the_node_loads_wherever_there_is_ros():
    found = dict(examine(None, "cpu", set(CheckName) - {CheckName.ROS}))
    assert found[CheckName.ROS].grade is (Grade.OK if find_spec("rclpy") else Grade.SKIP)


def test_overflow_in_half_precision_is_a_warning_for_a_full_model(tmp_path):
    model = write_convolutional_model(tmp_path / "model", gain=1e6)
    found = dict(examine(model, "cpu", set(CheckName) - {CheckName.HALF}))
    assert found[CheckName.HALF].grade is Grade.WARN


@pytest.mark.skipif(bool(find_spec("lightning")), reason="the train extra is installed")
def test_a_robot_is_not_asked_to_train():
    found = dict(examine(None, "cpu", set(CheckName) - {CheckName.TRAINING}))
    assert "train extra is not installed" in found[CheckName.TRAINING].text


@pytest.mark.parametrize(
    ("more", "python", "grade", "words"),
    [
        ({"onnxruntime-gpu": "1.23.2"}, "3.10", Grade.FAIL, "uninstall onnxruntime onnxruntime-"),
        ({"opencv-python": "4.11"}, "3.10", Grade.WARN, "overwrite each other"),
        ({"numpy": "2.2.6"}, "3.10", Grade.WARN, "NumPy 1"),
        ({"tensorrt": "8.6.2"}, "3.10", Grade.WARN, "10 or 11"),
        ({}, "3.12", Grade.WARN, "Python 3.10"),
    ],
)
def test_clashes_are_named(more, python, grade, words):
    (finding,) = clashes(HUMBLE | more, "humble", python)
    assert finding.grade is grade
    assert words in finding.text


def test_an_onnx_runtime_that_aborts_on_an_orin_is_named():
    (finding,) = clashes(HUMBLE, "humble", "3.10", "aarch64")
    assert "Orin" in finding.text


def test_sound_installations_have_no_clash():
    assert not list(clashes(HUMBLE | {"tensorrt": "10.3.0"}, "humble", "3.10"))
    assert not list(clashes(HUMBLE | {"numpy": "2.3.0"}, None, "3.13"))


def test_installed_packages_go_by_their_normal_names():
    assert {"numpy", "pyyaml", "typing-extensions"} <= installed_packages().keys()


def test_the_camera_check_reads_colour_and_depth(tmp_path):
    pytest.importorskip("pyrealsense2")
    from support.realsense import write_recording

    recording = write_recording(tmp_path, with_depth=False)
    found = [finding for _, finding in check_cameras([CameraSettings(recording=str(recording))])]
    assert found[0].grade is Grade.OK
    assert "320x240" in found[0].text
    assert "little depth" in found[-1].text


def test_every_camera_of_a_site_is_checked_while_all_stream(tmp_path, caplog):
    pytest.importorskip("pyrealsense2")
    from support.realsense import write_recording

    (tmp_path / "cut.bag").touch()
    sound = {"recording": write_recording(tmp_path).name}
    cameras = [
        {"name": "broken", "camera": {"recording": "cut.bag"}},
        {"name": "left", "camera": sound},
        {"name": "right", "camera": sound},
        {"name": "rear", "driver": {"image": "/eye/image", "camera_info": "/eye/info"}},
    ]
    (tmp_path / "site.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    caplog.set_level(logging.INFO, "rumex_perception")
    others, found = set(CheckName) - {CheckName.SITE, CheckName.CAMERA}, {}
    for check, finding in examine(None, "cpu", others, tmp_path / "site.yaml"):
        if check is CheckName.CAMERA:
            found.setdefault(finding.text.partition(":")[0], finding)
            if finding.grade is Grade.OK:
                assert caplog.text.count("Playing") == 2
    grades = {name: finding.grade.name for name, finding in found.items()}
    assert grades == {"broken": "FAIL", "left": "OK", "right": "OK", "rear": "SKIP"}
    assert "cut.bag" in found["broken"].text and "--skip camera" in found["broken"].text
