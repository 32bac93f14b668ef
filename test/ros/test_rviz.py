"""How RViz is started, and that its displays match what the detector publishes."""

import os
from pathlib import Path

import pytest
import yaml
from ament_index_python import get_packages_with_prefixes
from rclpy.parameter import Parameter
from support.ros_launch import Launch
from support.stand_in import StandIn

from rumex_perception.ros.detector.node import DetectorNode
from rumex_perception.ros.launching import SHARE

CONFIG = SHARE / "config" / "rumex.rviz"


def displays_of(config):
    return yaml.safe_load(Path(config).read_text())["Visualization Manager"]["Displays"]


def assert_the_detector_feeds(displays, name="rumex_detector", cameras=""):
    """Each display's topic must be one that the real node publishes, with the display's type."""
    node = DetectorNode(
        cli_args=["--ros-args", "-r", f"__node:={name}"],
        parameter_overrides=[Parameter("cameras", value=cameras)],
    )
    published = {p.topic_name: p.msg_type.__name__ for p in node.publishers}
    node.destroy_node()
    for display in displays:
        if topic := display.get("Topic", {}).get("Value"):
            # The Image display takes its transport from the end of the topic.
            transport = "Compressed" if topic.endswith("/compressed") else ""
            assert transport + display["Class"].split("/")[1] == published[f"/{topic}"]


def test_each_display_is_stock_and_shows_a_topic_of_its_type(ros):
    displays = displays_of(CONFIG)
    assert all(display["Class"].startswith("rviz_default_plugins/") for display in displays)
    assert_the_detector_feeds(displays)
    shown = {d["Topic"]["Value"]: d for d in displays if "Topic" in d}
    assert all(shown[f"rumex_detector/{t}"]["Enabled"] for t in ("overlay/compressed", "markers"))
    window = yaml.safe_load(CONFIG.read_text())["Window Geometry"]
    assert window["Hide Left Dock"] is window["Hide Right Dock"] is False


def test_a_missing_rviz_stops_the_launch_before_anything_starts():
    if "rviz2" in get_packages_with_prefixes():
        pytest.skip("this ROS 2 has rviz2")
    with Launch("husky.launch.py", rviz="true") as launch:
        assert launch.wait() == 1
    assert "rviz2 is not installed" in launch.output
    assert "process started" not in launch.output


@pytest.fixture
def start_rviz(tmp_path):
    """Runs a launch file with a stand-in for rviz2, and returns the arguments that rviz2 got."""
    rviz = StandIn(tmp_path / "lib/rviz2/rviz2")
    index = tmp_path / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "rviz2").touch()
    environment = {"AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}"}

    def start(file, site, **arguments):
        path = tmp_path / "site.yaml"
        path.write_text(yaml.safe_dump(site))
        with Launch(file, env=environment, site=path, **arguments) as launch:
            return launch.wait_until(rviz.call)["arguments"]

    return start


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("rviz.launch.py", {"namespace": "a200_0000"}),
        ("husky.launch.py", {"rviz": "true", "name": "left"}),
    ],
)
def test_rviz_starts_in_the_robots_namespace_with_its_tf(start_rviz, file, arguments):
    site = {"namespace": "a200_0000", "driver": {"image": "a", "camera_info": "b"}}
    command = " ".join(start_rviz(file, site, fixed_frame="map", **arguments))
    option, config, rest = command.split(" ", 2)
    assert option == "-d" and rest.startswith("-f map --ros-args")
    assert f"Value: {arguments.get('name', 'rumex_detector')}/markers" in Path(config).read_text()
    for remapping in "__ns:=/a200_0000", "/tf:=tf", "/tf_static:=tf_static":
        assert f"-r {remapping}" in command


@pytest.mark.parametrize(
    ("file", "arguments"),
    [("rviz.launch.py", {"cameras": "left, right"}), ("husky.launch.py", {"rviz": "true"})],
)
def test_each_camera_gets_the_shipped_displays(ros, start_rviz, file, arguments):
    cameras = [
        {"name": name, "driver": {"image": f"{name}/rgb", "camera_info": f"{name}/info"}}
        for name in ("left", "right")
    ]
    displays = displays_of(start_rviz(file, {"cameras": cameras}, name="wide", **arguments)[1])
    assert len({display["Name"] for display in displays}) == len(displays)
    shown = {d["Topic"]["Value"]: (d["Class"], d["Enabled"]) for d in displays if "Topic" in d}
    image, markers, cloud = (
        f"rviz_default_plugins/{kind}" for kind in ("Image", "MarkerArray", "PointCloud2")
    )
    expected = {"wide/markers": (markers, True)}
    for name in "left", "right":
        expected[f"wide/{name}/overlay/compressed"] = image, True
        expected[f"wide/{name}/markers"] = markers, True
        expected[f"wide/{name}/keypoints"] = cloud, False
    assert shown == expected
    assert_the_detector_feeds(displays, "wide", "left,right")
    assert {d["Topic"]["Reliability Policy"] for d in displays if "Topic" in d} == {"Best Effort"}
    without_topic = [display for display in displays_of(CONFIG) if "Topic" not in display]
    assert [display for display in displays if "Topic" not in display] == without_topic
