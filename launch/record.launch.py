"""Records a drive to adapt to or survey, beside husky.launch.py. Ctrl-C or a full disk ends it."""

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

ARGUMENTS = {
    "out": ("", "A new folder for the bag; by default ~/rumex_bags/DATE_TIME"),
    "rate": ("6", "Colour frames a second; a survey needs 6 at 1 m/s"),
    "topics": ("", "More topics, separated by spaces"),
    "split_gb": ("1", "The size at which a new file is begun"),
    "keep_free_gb": ("5", "Recording stops when the disk has less than this left"),
}
RESULTS = ("leaves", "keypoints", "ready")
GNSS = r"sensors/gps_[0-9]+/fix"  # as Clearpath names it


def record(context):
    given, site = context.launch_configurations, launching.read_site(context)
    rate, split_gb, keep_free_gb = (
        positive(given, n) for n in ("rate", "split_gb", "keep_free_gb")
    )
    out = Path(given["out"] or time.strftime("~/rumex_bags/%Y-%m-%d_%H-%M-%S")).expanduser()
    if out.exists():
        raise RumexError(f"{out} exists. Name a new folder with out:=.")
    require_room(out, keep_free_gb)
    out.parent.mkdir(parents=True, exist_ok=True)

    everything = launching.is_on(context, "everything")
    watcher = Node(
        package=launching.PACKAGE,
        executable="record_node",
        name=launching.companion(site, "record"),
        namespace=site["namespace"],
        arguments=[str(out.absolute()), str(keep_free_gb), str(0 if everything else rate)],
        remappings=[("image", site["cameras"][0]["topics"]["image"])],
        output="screen",
        on_exit=launching.end_launch,
    )
    # --regex, because Humble has no --topics and Jazzy deprecates a bare list.
    named = map(re.escape, chosen_topics(site, everything, given["topics"].split()))
    topics = "|".join([*named, launching.in_namespace(site, GNSS)])
    recorder = ExecuteProcess(
        cmd=[
            *("ros2", "bag", "record", "--storage", "mcap", "--output", str(out.absolute())),
            *("--max-bag-size", str(round(split_gb * 1e9)), "--regex", f"^({topics})$"),
        ],
        additional_env=whole_graph(context.environment),
        output="screen",
        sigterm_timeout="60",  # time to write out its cache and the index
        on_exit=launching.end_launch,
    )
    announcement = LogInfo(msg=f"Recording to {out}")
    return [*launching.dds_profile(context.environment), announcement, watcher, recorder]


def chosen_topics(site, everything, more):
    if everything:
        results = [f"{site['name']}/{topic}" for topic in RESULTS]
        topics = [*site["cameras"][0]["topics"].values(), *results, "/diagnostics"]
    else:
        topics = [
            f"{launching.companion(site, 'record')}/image",
            site["cameras"][0]["topics"]["camera_info"],
        ]
    return [
        topic if topic.startswith("/") else launching.in_namespace(site, topic)
        for topic in (*topics, f"{site['name']}/plants", "tf", "tf_static", *more)
    ]


def positive(given, name):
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
