"""Records a drive for `rumex adapt` and `rumex survey`, while husky.launch.py runs.

Ctrl-C or a full disk ends the recording.
"""

import math
import re
import time
from pathlib import Path

from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchDescription
from rumex_perception.errors import RumexError
from rumex_perception.files import require_room
from rumex_perception.ros import launching
from rumex_perception.ros.discovery import whole_graph
from rumex_perception.ros.survey_sensors import CLEARPATH_SENSORS

ARGUMENTS = {
    "out": ("", "A new folder for the bag; by default ~/rumex_bags/DATE_TIME"),
    "rate": ("6", "Colour frames a second from each camera; a survey needs 6 at 1 m/s"),
    "topics": ("", "More topics, separated by spaces"),
    "split_gb": ("1", "The size at which a new file is begun"),
    "keep_free_gb": ("5", "Recording stops when the disk has less than this left"),
}
CAMERA_RESULTS = ("leaves", "keypoints", "ready")


def record(context):
    given, site = context.launch_configurations, launching.read_site(context)
    rate, split_gb, keep_free_gb = (
        positive_number(given, n) for n in ("rate", "split_gb", "keep_free_gb")
    )
    out = Path(given["out"] or time.strftime("~/rumex_bags/%Y-%m-%d_%H-%M-%S")).expanduser()
    if out.exists():
        raise RumexError(f"{out} exists. Name a new folder with out:=.")
    require_room(out, keep_free_gb)
    out.parent.mkdir(parents=True, exist_ok=True)

    everything = launching.is_on(context, "everything")
    thinner = record_node(site, out, keep_free_gb, 0 if everything else rate)
    # Only --regex works on both: Humble has no --topics, and Jazzy deprecates a bare list.
    named = map(re.escape, chosen_topics(site, everything, given["topics"].split()))
    sensors = CLEARPATH_SENSORS, f"{launching.helper_node_name(site, 'record')}/relay/.+"
    topics = "|".join([*named, *(launching.in_namespace(site, each) for each in sensors)])
    recorder = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "record", "--storage", "mcap", "--output", str(out.absolute())),
            *("--max-bag-size", str(round(split_gb * 1e9)), "--regex", f"^({topics})$"),
        ],
        additional_env=whole_graph(context.environment),
        output="screen",
        sigterm_timeout="60",  # the recorder needs time to write its cache and the bag's index
        on_exit=launching.end_launch,
    )
    announcement = LogInfo(msg=f"Recording to {out}")
    return [*launching.dds_profile(context.environment), announcement, thinner, recorder]


def record_node(site, out, keep_free_gb, rate):
    names = launching.camera_names(site)
    inputs = launching.per_camera(names, "image")
    images = [camera["topics"]["image"] for camera in site["cameras"]]
    return Node(
        package=launching.PACKAGE,
        executable="record_node",
        name=launching.helper_node_name(site, "record"),
        namespace=site["namespace"],
        arguments=[
            *(str(out.absolute()), str(keep_free_gb), str(rate)),
            *(f"--camera={name}" for name in names),
        ],
        remappings=list(zip(inputs, images, strict=True)),
        output="screen",
        on_exit=launching.end_launch,
    )


def chosen_topics(site, everything, extra_topics):
    detector, names = site["name"], launching.camera_names(site)
    topics = [f"{detector}/plants", "tf", "tf_static", *extra_topics]
    if everything:
        topics += [topic for camera in site["cameras"] for topic in camera["topics"].values()]
        for result in CAMERA_RESULTS:
            topics += [f"{detector}/{topic}" for topic in launching.per_camera(names, result)]
        topics += [f"{detector}/ready", "/diagnostics"]
    else:
        thinner = launching.helper_node_name(site, "record")
        topics += [f"{thinner}/{topic}" for topic in launching.per_camera(names, "image")]
        topics += [camera["topics"]["camera_info"] for camera in site["cameras"]]
    return sorted({t if t.startswith("/") else launching.in_namespace(site, t) for t in topics})


def positive_number(given, name):
    try:
        value = float(given[name])
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise RumexError(f"{name}:={given[name]} should be a number above 0.")
    return value


def generate_launch_description():
    return LaunchDescription(
        [
            launching.site_argument(),
            launching.switch("everything", "Every colour and depth frame, and the detections"),
            *(
                DeclareLaunchArgument(name, default_value=default, description=description)
                for name, (default, description) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=record),
        ]
    )
