"""RViz with each camera's overlay and leaves, and the plants. A laptop needs nothing from pip."""

from copy import deepcopy
from pathlib import Path

import yaml
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.logging import launch_config
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.ros import launching

ARGUMENTS = {
    "namespace": ("", "The robot's namespace, such as a200_0000"),
    "fixed_frame": ("", "The detector's fixed_frame, if it is not odom"),
    "name": (launching.DETECTOR, "The detector's name"),
    "cameras": ("", "The cameras' names, separated by commas, if there are several"),
}


def config_for(detector, cameras):
    """The shipped config, or a copy of it for this detector's name and cameras."""
    shipped = launching.SHARE / "config" / "rumex.rviz"
    if detector == launching.DETECTOR and not cameras:
        return shipped
    config = yaml.safe_load(shipped.read_text())
    manager = config["Visualization Manager"]
    manager["Displays"] = [
        display
        for template in manager["Displays"]
        for display in displays_from(template, detector, cameras)
    ]
    path = Path(launch_config.log_dir, f"{detector}.rviz")
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path


def displays_from(template, detector, cameras):
    """Repeats a display of the shipped config for each camera, if it shows a detector's topic."""
    if "Topic" not in template:
        return [template]
    title = template["Name"]
    topic = template["Topic"]["Value"].removeprefix(f"{launching.DETECTOR}/")
    if not cameras:
        topics = {title: topic}
    elif topic == "markers":  # with several cameras, the plants have a topic of their own
        topics = {"Roots": topic} | {f"Leaves ({name})": f"{name}/{topic}" for name in cameras}
    else:
        topics = {f"{title} ({name})": f"{name}/{topic}" for name in cameras}
    return [
        deepcopy(template)
        | {"Name": title, "Topic": template["Topic"] | {"Value": f"{detector}/{topic}"}}
        for title, topic in topics.items()
    ]


def rviz(context):
    launching.require_rviz()
    given = context.launch_configurations
    config = config_for(given["name"], launching.parse_camera_names(given["cameras"]))
    frame = ["-f", given["fixed_frame"]] if given["fixed_frame"] else []
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"] or None,
            arguments=["-d", str(config), *frame],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
            output="screen",
        )
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=rviz),
        ]
    )
