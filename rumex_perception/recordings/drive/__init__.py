"""A bag as frames with their geometry: the robot's odometry, and each camera's calibration,
mount and depth."""

from rumex_perception.recordings.drive.cameras import RigCamera
from rumex_perception.recordings.drive.frames import DriveFrame, RecordedFrame, recorded_frames
from rumex_perception.recordings.drive.rig import Rig, read_rigs
from rumex_perception.recordings.drive.trajectory import Odometry, Trajectory

__all__ = [
    "DriveFrame",
    "Odometry",
    "RecordedFrame",
    "Rig",
    "RigCamera",
    "Trajectory",
    "read_rigs",
    "recorded_frames",
]
