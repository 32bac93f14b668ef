"""The detector node. An empty argument keeps the value in `params_file`, or else the default.

With `cameras:=left,right`, each of the three topic arguments is a list in that same order.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription
from rumex_perception.errors import RumexError
from rumex_perception.ros import launching

TOPICS = {
    "image": "The colour topic, raw or compressed",
    "depth": "The depth topic, aligned to the colour image",
    "camera_info": "The colour camera's calibration topic",
}
TEXT_PARAMETERS = {
    "model": "A model folder or its .onnx",
    "backend": "auto, tensorrt, cuda or cpu",
    "roi": "X,Y,W,H in fractions of the frame",
    "fixed_frame": "The frame that plants are tracked in",
    "base_frame": "The robot's frame",
}
OTHER_PARAMETERS = {
    "threshold": "Lowest score of a leaf",
    "threads": "CPU threads for the network",
    "base_height": "Metres from the ground up to base_frame",
    "tool_distance": "Metres from the camera back to the tool",
    "autostart": "false leaves the node to a lifecycle manager",
    "use_sim_time": "true with `ros2 bag play --clock`",
}
ARGUMENTS = {
    "namespace": "The robot's namespace; TF is read from there too",
    "name": "The node's name, the prefix of its topics; a second detector needs its own",
    "params_file": "A YAML file of the node's parameters",
    "cameras": "The names of several cameras, separated by commas; the topics are then lists too",
    **TOPICS,
    **TEXT_PARAMETERS,
    **OTHER_PARAMETERS,
}


def detector(context):
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for names, kind in ((TEXT_PARAMETERS, str), (OTHER_PARAMETERS, None))
        for name in names
        if name in given
    }
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    for file in files:
        if not file.is_file():  # launch_ros would only warn, and then use the defaults
            raise FileNotFoundError(f"There is no params_file at {file}.")
    cameras = launching.parse_camera_names(given.get("cameras", ""))
    if "cameras" in given:
        parameters["cameras"] = ParameterValue(",".join(cameras), value_type=str)
    topics = [
        pair for role in TOPICS if role in given for pair in remap(role, given[role], cameras)
    ]
    return [
        *launching.dds_profile(context.environment),
        Node(
            package=launching.PACKAGE,
            executable="detector_node",
            name=given.get("name", launching.DETECTOR),
            namespace=given.get("namespace"),
            parameters=[*files, parameters],
            remappings=[*topics, ("/tf", "tf"), ("/tf_static", "tf_static")],
            # By default glibc gives each thread its own heap, and each keeps the frames it freed.
            additional_env={"MALLOC_ARENA_MAX": context.environment.get("MALLOC_ARENA_MAX", "1")},
            output="screen",
            on_exit=launching.end_launch,
        ),
    ]


def remap(role, argument, cameras):
    """Pairs each camera's input of this role with its topic. An empty item keeps the default."""
    inputs, topics = launching.per_camera(cameras, role), launching.split_at_commas(argument)
    if len(topics) != len(inputs):
        raise RumexError(
            f"{role}:={argument} should list one topic for each name in cameras:=, separated by "
            f"commas: {len(inputs)}, not {len(topics)}. An empty item keeps the default."
        )
    return [(name, topic) for name, topic in zip(inputs, topics, strict=True) if topic]


def generate_launch_description():
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in ARGUMENTS.items()
            ),
            OpaqueFunction(function=detector),
        ]
    )
