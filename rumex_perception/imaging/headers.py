"""Reads a message's header, whether it comes from rclpy or from a bag."""

from typing import Any


def seconds_of(header: Any) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def frame_of(header: Any) -> str:
    """The TF frame, without the leading slash that ROS 1 allowed."""
    return str(header.frame_id).lstrip("/")
