"""Messages, live parameters, model swaps and the lifecycle."""

import json
import math
import os
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import Image
from sensor_msgs_py.point_cloud2 import read_points
from support.models import straight_leaf, write_fixed_model, write_spot_model
from support.ros_detector import ERROR, OK, WARN, header, image_message, running, table
from support.ros_launch import Launch, Process

from rumex_perception.folders import data_folder
from rumex_perception.imaging.messages import decode_color
from rumex_perception.imaging.statistics import SceneStatistics, measure
from rumex_perception.inference.activation import activate
from rumex_perception.leaves import Leaves
from rumex_perception.site.settings import NodeSettings

DARK = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def spot_model(tmp_path_factory):
    """Its leaf lies on the brightest spot, and points 30 degrees above the screen's right."""
    leaf = straight_leaf(angle=math.radians(-30), has_stem=False)
    return write_spot_model(tmp_path_factory.mktemp("spot"), leaf=leaf, input_size=(216, 216))


@pytest.fixture(scope="module")
def started(ros, spot_model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))  # for `activate`
        with running(model=spot_model, image="camera/color", backend="cpu") as rig:
            rig.image = rig.publisher(Image, "camera/color")
            rig.listen("leaves", "keypoints")
            yield rig


@pytest.fixture
def rig(started, spot_model):
    show(started, DARK)
    for name, value in {"model": str(spot_model), "roi": "", "threshold": 0.5}.items():
        assert started.set(name, value).successful
    return started


def show(rig, image, encoding="rgb8"):
    message = image_message(0, image, encoding)

    def send(stamp):
        message.header = header(stamp)
        rig.image.publish(message)

    rig.each_beat = send


def centered_at(x):
    return lambda leaves: [round(d.bbox.center.position.x) for d in leaves.detections] == [x]


def test_a_leaf_at_a_known_angle_in_a_region_of_a_wide_frame(rig):
    image = np.zeros((1080, 1920, 3), np.uint8)
    image[300:305, 1020:1025] = 204
    image[500:540, 100:140] = 255  # brighter, but outside the region
    assert rig.set("roi", "0.21875,0,0.5625,1").successful  # 1080 x 1080, five times the input
    show(rig, image)
    leaves = rig.next("leaves", lambda leaves: leaves.detections)
    (leaf,) = leaves.detections
    box = leaf.bbox
    assert (box.center.position.x, box.center.position.y) == pytest.approx((1022.5, 302.5))
    assert (box.size_x, box.size_y) == pytest.approx((80, 40))
    assert box.center.theta == pytest.approx(math.radians(30))  # counter-clockwise on screen
    assert leaf.results[0].hypothesis.class_id == "dock_leaf"

    cloud = rig.until(
        lambda: next((c for c in rig.heard["keypoints"] if c.header == leaves.header), None)
    )
    points = read_points(cloud)
    assert (points["u"][7], points["v"][7]) == pytest.approx((1022.5 + 20 * 3**0.5, 282.5))
    assert points["visible"].tolist() == [0, 0, 0, 1, 1, 1, 1, 1]
    assert points["score"] == pytest.approx(leaf.results[0].hypothesis.score)
    assert np.isnan(points["z"]).all() and not points["depth_source"].any()


def test_empty_frames_are_answered_and_the_threshold_is_live(rig):
    show(rig, DARK + 102)  # a score of 0.4
    assert table(rig.next("keypoints", lambda cloud: not cloud.width)).size == 0
    rig.reports("location", WARN, f"No camera_info on /{rig.namespace}/camera_info")
    assert not rig.next("leaves").detections
    assert rig.set("threshold", -1).successful  # the model's own, 0.3
    rig.next("leaves", lambda leaves: leaves.detections)


def test_overlays_are_small_and_keep_their_colours(rig):
    subscriptions = rig.listen("overlay", "overlay/compressed")
    blue_first = np.full((720, 1280, 3), (0, 40, 200), np.uint8)
    blue_first[360:372, 640:652] = 255
    show(rig, blue_first, "bgr8")
    rig.next("overlay", lambda overlay: overlay.width == 640)
    for topic in "overlay", "overlay/compressed":
        overlay = decode_color(rig.next(topic, lambda each: decode_color(each).shape[0] == 360))
        assert overlay[20, 20] == pytest.approx((200, 40, 0), abs=6)
        drawn = cv2.absdiff(overlay, np.full_like(overlay, overlay[20, 20])).max(axis=2) > 60
        assert drawn[160:200, 300:350].sum() > 200
    for subscription in subscriptions:
        rig.node.destroy_subscription(subscription)


def test_a_frozen_viewer_stops_nothing(rig):
    viewer = (
        "import os, signal, rclpy, sensor_msgs.msg as m; rclpy.init(); n = rclpy.create_node('v');"
        f"n.create_subscription(m.Image, '/{rig.namespace}/rumex_detector/overlay',"
        " lambda _: (print('frozen'), os.kill(os.getpid(), signal.SIGSTOP)), 1); rclpy.spin(n)"
    )
    show(rig, np.zeros((360, 640, 3), np.uint8))
    with Process(sys.executable, "-c", viewer) as frozen:
        try:
            rig.until(lambda: "frozen" in frozen.output)
            for _ in range(20):
                rig.next("leaves")
        finally:
            frozen.process.kill()


def test_parameters_are_described_and_bad_values_refused(rig):
    names = list(NodeSettings.model_fields)
    for described in rig.call(DescribeParameters, "describe_parameters", names=names).descriptors:
        numeric = NodeSettings.model_fields[described.name].annotation in (int, float)
        assert described.description
        assert bool(described.integer_range or described.floating_point_range) == numeric
    for name, value, reason in [
        ("threshold", 1.5, "threshold"),
        ("threshold", 2, "threshold"),
        ("threshold", "high", "threshold"),
        ("base_height", math.nan, "base_height"),
        ("roi", "0.5,0,0.9,1", "inside the frame"),
        ("backend", "abacus", "cpu"),
        ("fixed_frame", "", "fixed_frame"),
        ("cameras", "left,right", "read-only"),
    ]:
        answer = rig.set(name, value)
        assert not answer.successful and reason in answer.reason
    assert rig.reports("model", OK)["threshold"] == "0.5"


def test_a_model_is_swapped_and_a_corrupt_one_refused(rig, tmp_path):
    good = write_fixed_model(tmp_path / "good", straight_leaf((20, 20)))
    (tmp_path / "cut.onnx").write_bytes((good / "model.onnx").read_bytes()[:500])
    assert rig.set("model", str(good)).successful
    rig.next("leaves", centered_at(20))

    answer = rig.set("model", str(tmp_path / "cut.onnx"))
    assert not answer.successful and "cut.onnx" in answer.reason
    assert rig.reports("model", WARN, "cut.onnx")["model"] == str(good / "model.onnx")
    assert centered_at(20)(rig.next("leaves"))


def test_it_follows_rumex_activate_and_answers_while_that_is_being_read(rig, tmp_path):
    activate(write_fixed_model(tmp_path / "first", straight_leaf((20, 20))))
    assert rig.set("model", "").successful
    rig.next("leaves", centered_at(20))
    activate(write_fixed_model(tmp_path / "second", straight_leaf((30, 20))))
    rig.next("leaves", centered_at(30))

    # A pipe in the choice's place holds the loading thread for as long as the test likes.
    choice = data_folder() / "active.json"
    saved = choice.rename(tmp_path / "choice")
    os.mkfifo(choice)
    with choice.open("wb") as pipe:  # returns once the node has opened its end
        saved.rename(choice)
        for _ in range(10):
            assert centered_at(30)(rig.next("leaves"))
        pipe.write(choice.read_bytes())


def test_leaves_that_fill_every_row_are_reported(rig, tmp_path):
    leaves = Leaves.concatenate([straight_leaf((x, 20)) for x in range(31)])
    assert rig.set("model", str(write_fixed_model(tmp_path, leaves))).successful
    rig.reports("model", WARN, "fill all of the model's rows")


def test_a_drifted_scene_is_reported(rig, tmp_path):
    adapted_to = np.full((64, 64, 3), (60, 110, 50), np.uint8)
    model = write_fixed_model(
        tmp_path, straight_leaf(), scene=SceneStatistics.of([measure(adapted_to)])
    )
    show(rig, adapted_to // 3)
    assert rig.set("model", str(model)).successful
    rig.reports("scene", WARN, "intensity is 24 and was 73.3")
    show(rig, adapted_to)
    rig.reports("scene", OK)


def test_the_lifecycle(rig, spot_model):
    def change(label):
        return rig.call(ChangeState, "change_state", transition=Transition(label=label)).success

    assert rig.call(GetState, "get_state").current_state.label == "active"
    assert change("deactivate")
    rig.until(lambda: rig.image.get_subscription_count() == 0)
    rig.reports("model", WARN, "not active")
    assert change("cleanup")
    assert rig.set("model", "/no/such/model").successful
    assert not change("configure")
    rig.reports("model", ERROR, "no model at /no/such/model")
    assert rig.set("model", str(spot_model)).successful
    assert change("configure") and change("activate")
    rig.next("leaves")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"model": "/no/such/model"}, "no model at /no/such/model"),
        ({"threshold": "7.5"}, "threshold"),
        ({"cameras": "left,plants"}, "one of the detector's topics"),
        ({"params_file": "/no/such.yaml"}, "no params_file at /no/such.yaml"),
    ],
)
def test_a_launch_that_cannot_work_fails_and_says_why(arguments, cause):
    with Launch("detector.launch.py", **arguments) as launch:
        assert launch.wait() != 0
        assert cause in launch.output


def test_a_missing_package_names_the_interpreter():
    program = "from rumex_perception.ros.main import detector; detector()"
    with Process(sys.executable, "-S", "-c", program) as bare:  # -S: as if outside the venv
        assert bare.wait() == 2
        assert f"{sys.executable} lacks the package" in bare.output


def test_the_manual_gives_every_parameter_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "node.md").read_text()
    for name, field in NodeSettings.model_fields.items():
        assert f"| `{name}` | `{json.dumps(field.default)}` |" in manual
