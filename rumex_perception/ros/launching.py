"""What the robot's launch files share.

`ros2 launch` runs on the system's Python, which does not see the virtual environment. So nothing
from pip is imported here, and the site file is read by an installed program, which does see it.
"""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python import (
    get_package_prefix,
    get_package_share_path,
    get_packages_with_prefixes,
)
from launch.actions import DeclareLaunchArgument, SetEnvironmentVariable, Shutdown
from launch.logging import launch_config

from rumex_perception.errors import RumexError

PACKAGE = "rumex_perception"
DETECTOR = "rumex_detector"  # the node's name, unless it is given another
SHARE = get_package_share_path(PACKAGE)


def site_argument() -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        "site",
        default_value=str(SHARE / "config" / "site.yaml"),
        description="The robot's site file, a copy of config/site.yaml",
    )


def switch(name: str, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name,
        default_value="false",
        choices=["true", "false", "True", "False"],
        description=description,
    )


def is_on(context: Any, name: str) -> bool:
    return bool(context.launch_configurations[name].lower() == "true")


def site_path(context: Any) -> str:
    return str(Path(context.launch_configurations["site"]).expanduser().absolute())


def read_site(context: Any) -> dict[str, Any]:
    """The values of `Site.resolved`. A `name:=` argument overrides the file's."""
    program = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "check_site")
    command = [str(program), "--no-view", site_path(context)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RumexError(result.stderr.strip().removeprefix("Error: "))
    site = dict(json.loads(result.stdout))
    return site | {"name": context.launch_configurations.get("name") or site["name"]}


def helper_node_name(site: dict[str, Any], role: str) -> str:
    """Such as rumex_mount. It follows the detector's name, so that two launches don't collide."""
    return f"{site['name'].removesuffix('_detector')}_{role}"


def camera_names(site: dict[str, Any]) -> list[str]:
    """The names that the cameras' topics carry. Empty for one camera, whose topics carry none."""
    names = [camera["name"] for camera in site["cameras"]]
    return names if len(names) > 1 else []


def parse_camera_names(argument: str) -> list[str]:
    """As `camera_names`, from the launch argument `cameras:=left,right`."""
    names = split_at_commas(argument)
    if len(names) == 1:
        return []
    if "" in names or len(set(names)) < len(names):
        raise RumexError(f"cameras:={argument} should give each camera a name of its own.")
    return names


def split_at_commas(argument: str) -> list[str]:
    return [item.strip() for item in argument.split(",")]


def per_camera(cameras: Sequence[str], topic: str) -> list[str]:
    """`topic` under each name of `camera_names`, or unchanged for a single camera."""
    return [f"{camera}/{topic}" for camera in cameras] or [topic]


def require_rviz() -> None:
    """Call this first: a launch that misses rviz2 later ends, but leaves its nodes running."""
    if "rviz2" not in get_packages_with_prefixes():
        raise RumexError(
            "rviz2 is not installed. Run `sudo apt install ros-$ROS_DISTRO-rviz2 "
            "ros-$ROS_DISTRO-compressed-image-transport`, or view from a laptop."
        )


def in_namespace(site: dict[str, Any], name: str) -> str:
    return f"{site['namespace'].rstrip('/')}/{name}"


def parameter_file(name: str, values: dict[str, Any]) -> str:
    """Writes a node's parameters beside the launch's log, and returns the file's path.

    It is written as JSON, which is valid YAML and quotes all text, so a serial stays a string.
    """
    path = Path(launch_config.log_dir, f"{name}.yaml")
    text = json.dumps({"/**": {"ros__parameters": values}}, indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")
    return str(path)


def dds_profile(environment: Mapping[str, str]) -> list[SetEnvironmentVariable]:
    """The action that selects config/fastdds.xml, where that is safe.

    It is left out if the robot has a profile already, or if ROS is confined to one machine,
    which the profile's UDP transport would undo.
    """
    has_profile = any(
        environment.get(f"{n}_DEFAULT_PROFILES_FILE") for n in ("FASTRTPS", "FASTDDS")
    )
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    )
    if has_profile or confined:
        return []
    profile = str(SHARE / "config" / "fastdds.xml")
    return [SetEnvironmentVariable("FASTRTPS_DEFAULT_PROFILES_FILE", profile)]


def end_launch(event: Any, context: Any) -> Shutdown | None:
    """An `on_exit` handler. It ends the whole launch, so that systemd notices and restarts it."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RumexError(f"{event.process_name} ended with status {event.returncode}; see above.")
    return Shutdown(reason=f"{event.process_name} ended")
