"""RViz with the overlay, leaves and roots. For a laptop, which needs no Python packages for it."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.ros.launching import SHARE


def rviz(context):
    given = context.launch_configurations
    frame = ["-f", given["fixed_frame"]] if given["fixed_frame"] else []
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=given["namespace"] or None,
            arguments=["-d", str(SHARE / "config" / "rumex.rviz"), *frame],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],
            output="screen",
        )
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "namespace", default_value="", description="The robot's, such as a200_0000"
            ),
            DeclareLaunchArgument(
                "fixed_frame", default_value="", description="The detector's, if it is not odom"
            ),
            OpaqueFunction(function=rviz),
        ]
    )
