"""record.launch.py, up to the `ros2 bag record` command that it runs."""

import os
import re
import subprocess
import time
from functools import partial

import numpy as np
import pytest
import yaml
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, Imu, NavSatFix
from support.ros_detector import compressed_message, image_message
from support.ros_launch import Launch
from support.stand_in import StandIn

CAMERA = "/a200_0000/sensors/camera_0"
THINNED = "/a200_0000/rumex_record/image"
ALWAYS = {
    f"{CAMERA}/color/camera_info",
    "/a200_0000/tf",
    "/a200_0000/tf_static",
    "/a200_0000/rumex_detector/plants",
    "/a200_0000/sensors/gps_0/fix",
    "/a200_0000/sensors/gps_1/fix",
    "/a200_0000/sensors/ins_0/gps_1/fix",
    "/a200_0000/sensors/gps_0/gnss_1/llh_position",
    "/a200_0000/sensors/gps_0/navsatfix",
    "/a200_0000/sensors/imu_0/data",
}
ON_REQUEST = {
    f"{CAMERA}/color/image",
    f"{CAMERA}/aligned_depth_to_color/image",
    "/a200_0000/rumex_detector/ready",
    "/a200_0000/gps/fix",
}
NEVER = {f"{CAMERA}/color/image/theora", "/a200_0000/rumex_detector/overlay", "/b/a200_0000/tf"}


@pytest.fixture
def ros2(tmp_path):
    return StandIn(tmp_path / "bin" / "ros2")


@pytest.fixture
def record(ros2, tmp_path):
    environment = {"PATH": f"{ros2.path.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    return partial(Launch, "record.launch.py", env=environment, keep_free_gb=0.001)


def options(call):
    assert call["arguments"][:2] == ["bag", "record"]
    return dict(zip(call["arguments"][2::2], call["arguments"][3::2], strict=True))


def recorded(call, topics=frozenset({THINNED} | ALWAYS | ON_REQUEST | NEVER)):
    return {topic for topic in topics if re.search(options(call)["--regex"], topic)}


def test_by_default_colour_is_thinned_into_split_mcap(ros, record, ros2, tmp_path):
    node, heard = ros.create_node("camera"), []
    camera = node.create_publisher(Image, f"{CAMERA}/color/image", qos_profile_sensor_data)
    pixels = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    node.create_subscription(Image, THINNED, heard.append, 10)
    with record() as launch:
        launch.wait_for_output(f"No images on {CAMERA}/color/image")
        start = time.monotonic()
        node.create_timer(0.01, lambda: camera.publish(image_message(7, pixels)))
        launch.wait_until(lambda: len(heard) >= 8, node)
        assert len(heard) <= 2 + 6 * (time.monotonic() - start)  # a busy machine only sends fewer
        call = launch.wait_until(ros2.call)
        assert launch.stop() == 0
    node.destroy_node()
    assert heard[0] == image_message(7, pixels)
    assert ros2.interrupted
    assert recorded(call) == {THINNED} | ALWAYS
    assert options(call)["--storage"] == "mcap"
    assert options(call)["--max-bag-size"] == "1000000000"
    assert options(call)["--output"].startswith(f"{tmp_path}/rumex_bags/2")


def test_receivers_and_imus_with_other_names_are_found_by_type(ros, record, ros2):
    node, relay = ros.create_node("sensors"), "/a200_0000/rumex_record/relay"
    sent = {"/ublox/position": NavSatFix(latitude=55.9), "/a200_0000/xsens": Imu()}
    unrelayed = {f"/a200_000{n}/sensors/gps_0/fix": NavSatFix() for n in (0, 1)}
    heard = {}
    for topic, message in (sent | unrelayed).items():
        publisher = node.create_publisher(type(message), topic, qos_profile_sensor_data)
        node.create_timer(0.05, partial(publisher.publish, message))
    for topic, message in sent.items():
        node.create_subscription(type(message), relay + topic, partial(heard.setdefault, topic), 10)
    with record() as launch:
        launch.wait_until(lambda: heard == sent, node)
        call = launch.wait_until(ros2.call)
        relayed = {name for name, _ in node.get_topic_names_and_types() if name.startswith(relay)}
        assert launch.stop() == 0
    node.destroy_node()
    assert recorded(call, relayed) == relayed == {relay + topic for topic in sent}


@pytest.fixture
def three_cameras(tmp_path):
    cameras = [
        {"name": "left"},
        {"name": "middle", "driver": {"image": "/eye/jpeg", "camera_info": "/eye/info"}},
        {"name": "right", "driver": {"image": "r/rgb", "camera_info": "r/info", "depth": "r/z"}},
    ]
    (tmp_path / "site.yaml").write_text(yaml.safe_dump({"namespace": "wide", "cameras": cameras}))
    return tmp_path / "site.yaml"


NAMES = ("left", "middle", "right")
EACH_THINNED = {f"/wide/rumex_record/{name}/image" for name in NAMES}
EACH_ALWAYS = {
    "/wide/sensors/left/color/camera_info",
    "/eye/info",
    "/wide/r/info",
    "/wide/tf_static",
    "/wide/rumex_detector/plants",
}
EACH_ON_REQUEST = {
    "/wide/sensors/left/color/image",
    "/wide/sensors/left/aligned_depth_to_color/image",
    "/eye/jpeg",
    "/wide/r/rgb",
    "/wide/r/z",
    "/wide/rumex_detector/ready",
    *(f"/wide/rumex_detector/{n}/{t}" for n in NAMES for t in ("leaves", "keypoints", "ready")),
}
EACH_TOPIC = EACH_THINNED | EACH_ALWAYS | EACH_ON_REQUEST | {"/wide/rumex_detector/left/overlay"}


def test_each_camera_is_thinned_and_a_silent_one_is_named(ros, record, ros2, three_cameras):
    node, pixels = ros.create_node("cameras"), np.arange(48, dtype=np.uint8).reshape(4, 4, 3)
    sent = {"left": image_message(7, pixels), "middle": compressed_message(8, pixels)}
    left = node.create_publisher(Image, "/wide/sensors/left/color/image", 2)
    middle = node.create_publisher(CompressedImage, "/eye/jpeg", qos_profile_sensor_data)
    node.create_timer(0.01, lambda: (left.publish(sent["left"]), middle.publish(sent["middle"])))
    heard = {name: [] for name in sent}
    for name, image in sent.items():
        topic = f"/wide/rumex_record/{name}/image"
        node.create_subscription(type(image), topic, heard[name].append, 10)
    with record(site=three_cameras) as launch:
        launch.wait_until(lambda: all(heard.values()), node)
        start, earlier_output = time.monotonic(), len(launch.output)
        counts = {name: len(images) for name, images in heard.items()}
        silence = "No images on /wide/r/rgb, so camera right is not being recorded"
        launch.wait_until(lambda: silence in launch.output[earlier_output:], node)
        launch.wait_until(lambda: all(len(heard[n]) >= counts[n] + 8 for n in heard), node)
        most = 12 + 6 * (time.monotonic() - start)  # with the 10 that may have been queued
        assert all(len(heard[name]) - counts[name] <= most for name in heard)
        assert set(re.findall(r"so camera (\w+)", launch.output[earlier_output:])) == {"right"}
        call = launch.wait_until(ros2.call)
        assert launch.stop() == 0
    node.destroy_node()
    assert {name: images[-1] for name, images in heard.items()} == sent
    assert recorded(call, EACH_TOPIC) == EACH_THINNED | EACH_ALWAYS


def test_everything_includes_each_cameras_streams_and_results(record, ros2, three_cameras):
    with record(site=three_cameras, everything="true") as launch:
        call = launch.wait_until(ros2.call)
    assert recorded(call, EACH_TOPIC) == EACH_ALWAYS | EACH_ON_REQUEST


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]).returncode:
        pytest.skip("test/with-ros was not allowed a mount namespace")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_everything_is_recorded_until_the_disk_runs_low(record, ros2, small_disk):
    out = small_disk / "north field"
    with record(out=out, everything="true", topics="gps/fix") as launch:
        call = launch.wait_until(ros2.call)
        launch.wait_for_output("No images on")
        (small_disk / "filler").write_bytes(bytes(1_500_000))
        assert launch.wait() == 1
    assert "Recording stops: the disk" in launch.output
    assert ros2.interrupted  # not killed, so it writes the bag's index
    assert options(call)["--output"] == str(out)
    assert recorded(call) == ALWAYS | ON_REQUEST


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"out": "~"}, "exists. Name a new folder"),
        ({"keep_free_gb": 1e9}, "Make room"),
        ({"rate": "2,5"}, "rate:=2,5 should be a number"),
    ],
)
def test_nothing_starts_after_a_mistake(record, arguments, cause):
    with record(**arguments) as launch:
        assert launch.wait() == 1
    assert cause in launch.output
    assert "process started" not in launch.output
