"""Plays a bag or a folder of images through the detector, and ends unless `loop:=true`.

The arguments of detector.launch.py apply too.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.errors import RumexError
from rumex_perception.ros import launching

OPTIONS = {
    "topic": "The bag's colour topics, separated by spaces; by default every camera, in turn",
    "rate": "Most frames a second",
    "out": "A folder for the overlays that the detector sends",
}


def replay(context):
    given = context.launch_configurations
    if sum(argument.startswith("topic:=") for argument in context.argv) > 1:
        raise RumexError("ros2 launch keeps only the last topic:=. Write topic:='/left /right'.")
    options = [f"--{name}={given[name]}" for name in ("rate", "out", "name") if given[name]]
    options += [f"--topic={topic}" for topic in given["topic"].split()]
    loop = ["--loop"] if launching.is_on(context, "loop") else []
    return [
        Node(
            package=launching.PACKAGE,
            executable="replay_node",
            namespace=given["namespace"] or None,
            arguments=[str(Path(given["field"]).expanduser().absolute()), *options, *loop],
            remappings=[("image", given["image"] or "image")],
            output="screen",
            on_exit=launching.end_launch,
        )
    ]


def generate_launch_description():
    detector = PythonLaunchDescriptionSource(str(Path(__file__).with_name("detector.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("field", description="A bag, a folder of images, or an image"),
            launching.switch("loop", "Start again at the end"),
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in OPTIONS.items()
            ),
            IncludeLaunchDescription(detector),
            OpaqueFunction(function=replay),
        ]
    )
