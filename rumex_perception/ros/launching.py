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
    program = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "check_site")
    command = [str(program), "--no-view", site_path(context)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RumexError(result.stderr.strip().removeprefix("Error: "))
    site = dict(json.loads(result.stdout))
    return site | {"name": context.launch_configurations.get("name") or site["name"]}


def companion(site: dict[str, Any], role: str) -> str:
    """The name of a node that serves this site's detector, such as rumex_mount."""
    return f"{site['name'].removesuffix('_detector')}_{role}"


def camera_names(site: dict[str, Any]) -> list[str]:
    """The names that set the cameras' topics apart. A single camera needs none."""
    names = [camera["name"] for camera in site["cameras"]]
    return names if len(names) > 1 else []


def per_camera(cameras: Sequence[str], topic: str) -> list[str]:
    """`topic` under each name of `camera_names`, or unchanged for a single camera."""
    return [f"{camera}/{topic}" for camera in cameras] or [topic]


def require_rviz() -> None:
    """A launch that finds it missing halfway ends, and leaves its other nodes running."""
    if "rviz2" not in get_packages_with_prefixes():
        raise RumexError(
            "rviz2 is not installed. Run `sudo apt install ros-$ROS_DISTRO-rviz2 "
            "ros-$ROS_DISTRO-compressed-image-transport`, or view from a laptop."
        )


def in_namespace(site: dict[str, Any], name: str) -> str:
    return f"{site['namespace'].rstrip('/')}/{name}"


def parameter_file(name: str, values: dict[str, Any]) -> str:
    """Kept with the launch's log. JSON is YAML that quotes all text, serial numbers included."""
    path = Path(launch_config.log_dir, f"{name}.yaml")
    text = json.dumps({"/**": {"ros__parameters": values}}, indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")
    return str(path)


def dds_profile(environment: Mapping[str, str]) -> list[SetEnvironmentVariable]:
    """Never replaces the robot's own profile, nor adds UDP where ROS is to stay on one machine."""
    own = any(environment.get(f"{n}_DEFAULT_PROFILES_FILE") for n in ("FASTRTPS", "FASTDDS"))
    confined = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    )
    if own or confined:
        return []
    profile = str(SHARE / "config" / "fastdds.xml")
    return [SetEnvironmentVariable("FASTRTPS_DEFAULT_PROFILES_FILE", profile)]


def end_launch(event: Any, context: Any) -> Shutdown | None:
    """For `on_exit`. A launch that outlived one of its parts would look healthy to systemd."""
    if context.is_shutdown:
        return None
    if event.returncode:
        raise RumexError(f"{event.process_name} ended with status {event.returncode}; see above.")
    return Shutdown(reason=f"{event.process_name} ended")
