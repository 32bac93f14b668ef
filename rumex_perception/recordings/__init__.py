"""Reads frames from bags, videos and photos, without ROS."""

from rumex_perception.recordings.field import Field, read_frames
from rumex_perception.recordings.frames import Frame, decoded

__all__ = ["Field", "Frame", "decoded", "read_frames"]
