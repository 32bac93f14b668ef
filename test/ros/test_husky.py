"""husky.launch.py with the real camera nodes and detector, and the camera node's faults."""

import json
import os
import re
import shutil
import signal
import subprocess
from collections import Counter, defaultdict
from functools import partial

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Bool
from support import realsense
from support.models import straight_leaf, write_spot_model
from support.ros_detector import image_message, roots, table, tf_message
from support.ros_launch import Launch, Process
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return realsense.write_recording(tmp_path_factory.mktemp("recording"))


@pytest.fixture
def node(ros):
    node = ros.create_node("listener")
    yield node
    node.destroy_node()


@pytest.fixture
def site_file(tmp_path):
    def write(**site):
        model = write_spot_model(
            tmp_path / "spot", leaf=straight_leaf(length=8), input_size=(320, 240)
        )
        site["detector"] = {"model": model.name, **site.get("detector", {})}
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
        return tmp_path / "site.yaml"

    return write


def listen(node, topics):
    heard = defaultdict(list)
    for topic, kind in topics.items():
        node.create_subscription(kind, topic, heard[topic.rsplit("/")[-1]].append, 10)
    return heard


def park_robot(node, namespace):
    """Publishes the odometry of a robot that stands at (10, 20) and faces along x."""
    odometry = node.create_publisher(TFMessage, f"/{namespace}/tf", 100)
    pose = np.eye(4)
    pose[:2, 3] = 10, 20

    def publish():
        now = node.get_clock().now().nanoseconds / 1e9
        odometry.publish(tf_message(now, "odom", "base_link", pose))

    node.create_timer(0.02, publish)


def test_an_l515_recording_gives_the_right_points_in_3d(node, recording, site_file):
    site = site_file(
        namespace="a200_0001",
        camera={"recording": str(recording), "serial": "089123"},
        mount={"xyz": [0.6, 0.1, realsense.FLOOR - 0.132], "rpy_degrees": [0, 90, 0]},
        detector={"keypoints_wait": True, "patience": 2},
    )
    heard = listen(
        node,
        {
            "/a200_0001/rumex_detector/keypoints": PointCloud2,
            "/a200_0001/rumex_detector/plants": Detection3DArray,
            "/a200_0001/diagnostics": DiagnosticArray,
        },
    )
    park_robot(node, "a200_0001")

    def measured():
        return [c for c in heard["keypoints"] if c.width and (table(c)["depth_source"] == 1).all()]

    with Launch("husky.launch.py", site=site) as launch:
        cloud = launch.wait_until(measured, node)[0]
        plants = launch.wait_until(lambda: [p for p in heard["plants"] if p.detections], node)[0]
        launch.wait_until(lambda: len({r.status[0].name for r in heard["diagnostics"]}) == 2, node)
        assert launch.stop() == 0
    assert launch.output.count("process has finished cleanly") == 3
    assert "Traceback" not in launch.output

    # The model's leaf is on the spot's first pixel, and the spot is on top of the box.
    pixels = straight_leaf(np.subtract(realsense.SPOT, 2), length=8).keypoints[0]
    rays = (pixels - realsense.COLOR["center"]) / realsense.COLOR["focal"]
    points = table(cloud)[0]
    assert cloud.header.frame_id == "camera_0_color_optical_frame"
    np.testing.assert_allclose(points["z"], realsense.BOX, atol=0.0005)
    np.testing.assert_allclose(np.c_[points["x"], points["y"]], rays * realsense.BOX, atol=0.0005)

    # The root is on the floor, under the box. The image's top is ahead, and its right is right.
    ((root, _),) = roots(plants).values()
    right, down = rays[0] * realsense.FLOOR
    assert plants.header.frame_id == "odom"
    np.testing.assert_allclose(root, [10.6 - down, 20.1 - right, -0.132], atol=0.01)


def test_a_drivers_topics_replace_the_camera_node(node, site_file):
    site = site_file(
        namespace="a200_0002", name="left", driver={"image": "/eye/rgb", "camera_info": "/eye/info"}
    )
    heard = listen(node, {"/a200_0002/left/leaves": Detection2DArray})
    camera = node.create_publisher(Image, "/eye/rgb", 1)
    frame = image_message(1, np.full((240, 320, 3), 60, np.uint8))  # scores 0.24
    node.create_timer(0.1, partial(camera.publish, frame))
    with Launch("husky.launch.py", site=site, threshold=0.1) as launch:
        assert len(launch.wait_until(lambda: heard["leaves"], node)[0].detections) == 1
    assert "camera_node" not in launch.output
    assert "has no `mount`" in launch.output


@pytest.mark.parametrize(
    ("site", "arguments", "cause"),
    [
        ({"camera": {"exposure": 2}}, {}, "camera.exposure = 2: There is no such setting"),
        ({"mount": {"xyz": [0, 0, 1], "rpy_degrees": [0, -90, 0]}}, {}, "can't see the ground"),
        ({}, {"image": "/elsewhere"}, "Put it in the site file"),
        ({}, {"cameras": "left,right"}, "Put it in the site file"),
        ({"cameras": [{"name": "a"}, {"name": "b"}]}, {}, "Set camera.serial for a and b"),
    ],
)
def test_a_mistake_stops_the_launch_before_anything_starts(site_file, site, arguments, cause):
    with Launch("husky.launch.py", site=site_file(**site), **arguments) as launch:
        assert launch.wait() == 1
    assert cause in launch.output
    assert "process started" not in launch.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"cameras": "a,b", "image": "/a"}, "image:=/a should list one topic for each name"),
        ({"depth": "/a,/b"}, "depth:=/a,/b should list one topic for each name"),
        ({"cameras": "a,a"}, "a name of its own"),
        ({"cameras": "a,"}, "a name of its own"),
    ],
)
def test_the_detectors_topic_lists_must_match_its_cameras(arguments, cause):
    with Launch("detector.launch.py", **arguments) as launch:
        assert launch.wait() == 1
    assert cause in launch.output
    assert "process started" not in launch.output


def camera_processes(launch):
    """The ids of the camera nodes that this launch has started, in the order of the site file."""
    started = re.findall(r"camera_node-(\d+)\]: process started with pid \[(\d+)", launch.output)
    return [int(pid) for _, pid in sorted(started, key=lambda match: int(match[0]))]


def test_the_launch_ends_with_its_only_camera_node(site_file, recording):
    with Launch("husky.launch.py", site=site_file(camera={"recording": str(recording)})) as launch:
        launch.wait_for_output("Playing")
        os.kill(camera_processes(launch)[0], signal.SIGKILL)
        assert launch.wait() == 1
    assert "ended with status -9" in launch.output


SIDES = {"left": 0.45, "right": -0.45}  # each camera's y


@pytest.fixture
def two_cameras(recording):
    return [
        {
            "name": name,
            "camera": {"recording": str(recording)},
            "mount": {"xyz": [0.6, y, realsense.FLOOR - 0.132], "rpy_degrees": [0, 90, 0]},
        }
        for name, y in SIDES.items()
    ]


def test_every_mount_is_latched_and_a_dead_camera_node_restarts(node, site_file, two_cameras):
    driven = {"name": "rear", "driver": {"image": "/eye/rgb", "camera_info": "/eye/info"}}
    site = site_file(namespace="a200_0003", cameras=[*two_cameras, driven])
    images, statuses, links = Counter(), set(), {}
    for name in SIDES:
        node.create_subscription(
            CameraInfo,
            f"/a200_0003/sensors/{name}/color/camera_info",
            lambda info: images.update([info.header.frame_id]),
            1,
        )
    node.create_subscription(
        DiagnosticArray,
        "/a200_0003/diagnostics",
        lambda report: statuses.update(status.name for status in report.status),
        10,
    )
    frames = {f"{name}_color_optical_frame" for name in SIDES}
    with Launch("husky.launch.py", site=site) as launch:
        launch.wait_until(lambda: images.keys() == frames, node)
        launch.wait_until(lambda: {f"rumex_camera_{n}: camera" for n in SIDES} <= statuses, node)
        launch.wait_until(lambda: node.count_publishers("/a200_0003/tf_static") == 3, node)
        node.create_subscription(  # only now, as a detector or RViz that starts late
            TFMessage,
            "/a200_0003/tf_static",
            lambda message: links.update({t.child_frame_id: t for t in message.transforms}),
            QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL),
        )
        launch.wait_until(lambda: links.keys() == frames | {"left_link", "right_link"}, node)

        os.kill(camera_processes(launch)[0], signal.SIGKILL)
        launch.wait_until(lambda: len(camera_processes(launch)) == 3, node)
        images.clear()
        launch.wait_until(lambda: all(images[frame] > 5 for frame in frames), node)
        assert launch.stop() == 0
    assert {name: links[f"{name}_link"].transform.translation.y for name in SIDES} == SIDES
    assert launch.output.count("process has died") == 1
    assert re.findall(r"has no `mount` for (\w+)", launch.output) == ["rear"]


def test_each_camera_gives_its_leaves_and_takes_only_its_own_strip_out(
    node, site_file, two_cameras
):
    site = site_file(
        namespace="a200_0004", cameras=two_cameras, detector={"patience": 2, "ready_timeout": 3}
    )
    topics = {"plants": Detection3DArray, "ready": Bool}
    for name in SIDES:
        topics |= {f"{name}/leaves": Detection2DArray, f"{name}/ready": Bool}
    latest = {}
    for topic, kind in topics.items():
        keep = partial(latest.__setitem__, topic)
        node.create_subscription(kind, f"/a200_0004/rumex_detector/{topic}", keep, 1)
    park_robot(node, "a200_0004")

    def wait_for_readiness(left, right):
        latest.clear()
        wanted = {"ready": True, "left/ready": left, "right/ready": right}
        launch.wait_until(
            lambda: all(latest.get(t) == Bool(data=ready) for t, ready in wanted.items()), node
        )

    with Launch("husky.launch.py", site=site) as launch:
        wait_for_readiness(left=True, right=True)
        launch.wait_until(lambda: latest.keys() == topics.keys(), node)
        launch.wait_until(lambda: len(latest["plants"].detections) == 2, node)
        with_both = dict(latest)

        os.kill(camera_processes(launch)[0], signal.SIGKILL)
        wait_for_readiness(left=False, right=True)
        latest.clear()
        launch.wait_until(lambda: {"right/leaves", "plants"} <= latest.keys(), node)
        wait_for_readiness(left=True, right=True)
        assert launch.stop() == 0
    assert "Traceback" not in launch.output

    for name in SIDES:
        leaves = with_both[f"{name}/leaves"]
        assert (leaves.header.frame_id, len(leaves.detections)) == (
            f"{name}_color_optical_frame",
            1,
        )
    # Both cameras play the same recording, so their plants are as far apart as their mounts.
    places = [root for root, _ in roots(with_both["plants"]).values()]
    right, left = sorted(places, key=lambda root: root[1])
    np.testing.assert_allclose(left - right, [0, 0.9, 0], atol=0.01)


def test_the_detectors_topic_lists_follow_the_order_of_its_cameras(node):
    heard = defaultdict(list)
    for name, topic in ("a", "/lists/a/image"), ("b", "/eye/b"):
        camera = node.create_publisher(Image, topic, 1)
        frame = image_message(1, np.full((240, 320, 3), 60, np.uint8), frame=f"{name}_optical")
        node.create_timer(0.2, partial(camera.publish, frame))
        leaves = f"/lists/rumex_detector/{name}/leaves"
        node.create_subscription(Detection2DArray, leaves, heard[name].append, 10)
    with Launch("detector.launch.py", namespace="lists", cameras="a, b", image=",/eye/b") as launch:
        launch.wait_until(lambda: all(heard.values()), node)
    frames = {name: messages[0].header.frame_id for name, messages in heard.items()}
    assert frames == {"a": "a_optical", "b": "b_optical"}


def test_check_site_says_what_the_camera_sees(site_file):
    site = site_file(mount={"xyz": [0.6, 0, 0.7], "rpy_degrees": [0, 90, 0]})
    view = json.loads(subprocess.check_output(["check_site", site]))["view"]
    assert (view["height (m)"], view["mm per pixel of the model"]) == (0.832, 3.64)


def test_the_camera_node_reports_a_fault_and_recovers(node, recording, tmp_path):
    late = tmp_path / recording.name
    heard = listen(
        node,
        {
            "/diagnostics": DiagnosticArray,
            "/lone/aligned_depth_to_color/image": Image,
            "/lone/color/camera_info": CameraInfo,
        },
    )
    client = node.create_client(SetParameters, "/lone/rumex_camera/set_parameters")

    def reports(level, text):
        statuses = [status for report in heard["diagnostics"][-1:] for status in report.status]
        return any(status.level == level and text in status.message for status in statuses)

    def set_parameter(name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        answer = client.call_async(SetParameters.Request(parameters=parameters))
        camera.wait_until(answer.done, node)
        return answer.result().results[0].successful

    options = "--ros-args", "-r", "__ns:=/lone", "-p", f"recording:={late}"
    with Process("camera_node", *options) as camera:
        camera.wait_until(partial(reports, DiagnosticStatus.ERROR, "no recording at"), node)
        shutil.copy(recording, tmp_path / "partial")
        (tmp_path / "partial").rename(late)
        camera.wait_until(partial(reports, DiagnosticStatus.OK, "OK"), node)
        depth = camera.wait_until(lambda: heard["image"], node)[-1]
        info = camera.wait_until(lambda: heard["camera_info"], node)[-1]
        camera.wait_until(client.service_is_ready, node)
        assert set_parameter("exposure_ms", 2)
        assert not set_parameter("exposure_ms", "short")
        assert not set_parameter("width", 640)
        assert camera.stop() == 0
    assert camera.output.count("no recording at") == 1
    assert (depth.encoding, depth.width, depth.height, depth.step) == ("16UC1", 320, 240, 640)
    assert set(np.frombuffer(depth.data, "<u2")) == {0, 800, 1000}
    np.testing.assert_array_equal(info.p, [300, 0, 163, 0, 0, 302, 118, 0, 0, 0, 1, 0])
