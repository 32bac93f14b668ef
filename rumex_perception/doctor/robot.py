"""Checks of what only a robot needs: ROS, the site file, and the cameras that it lists."""

import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.doctor.camera import check_cameras
from rumex_perception.doctor.finding import Finding, Grade
from rumex_perception.errors import RumexError
from rumex_perception.site.file import Site


def check_ros() -> Iterator[Finding]:
    if not find_spec("rclpy"):
        yield Finding(Grade.SKIP, "This Python finds no rclpy. On a robot, source ROS 2 first.")
        return
    # The import runs in a subprocess, because a mismatch between ROS and NumPy can crash Python.
    command = [sys.executable, "-c", "import rumex_perception.ros.detector.node"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise RumexError(
            f"The detector node can't load ({cause}). docs/robot.md says how to install it."
        )
    yield Finding(Grade.OK, "The detector node loads, with rclpy and its message packages.")


def check_site(path: Path | None) -> Iterator[Finding]:
    if path is None:
        yield Finding(Grade.SKIP, "No site file was given. On a robot, add `--site FILE`.")
        return
    cameras = Site.read(path).resolved(path.parent)["cameras"]
    topics = ", ".join(camera["topics"]["image"] for camera in cameras)
    yield Finding(Grade.OK, f"{path} is valid; images come from {topics}.")


def check_site_cameras(path: Path | None) -> Iterator[Finding]:
    """Without a site file, checks the first camera with the default settings."""
    site = Site.read(path).resolved(path.parent) if path else Site().resolved(Path())
    cameras = site["cameras"]
    by_driver = Finding(
        Grade.SKIP, "Another driver runs the camera; check it with `ros2 topic hz`."
    )
    findings = chain(
        [(camera["name"], by_driver) for camera in cameras if camera["driver"]],
        check_cameras([CameraSettings(**c["camera"]) for c in cameras if not c["driver"]]),
    )
    for name, finding in findings:
        yield Finding(finding.grade, f"{name}: {finding.text}") if len(cameras) > 1 else finding
