"""Whether the camera is calibrated and mounted as the robot says."""

import statistics
from collections import deque

from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.thumbnail import Thumbnail


class MountCheck:
    def check(self, frame: FrameGeometry, picture: Thumbnail) -> Fault | None:
        return frame.camera.check_size(picture.frame_size) or frame.extrinsics.check()


class GroundLevelCheck:
    """Once a second, compares the ground that depth shows with the mount's ground plane."""

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.due = 0.0  # a stamp
        self._levels: deque[float] = deque(maxlen=5)

    def check(self, frame: FrameGeometry, picture: Thumbnail) -> Fault | None:
        if frame.stamp < self.due:
            return None
        self.due = frame.stamp + 1
        measured = frame.ground.worst_level() if frame.ground else None
        if measured is None:
            return None
        self._levels.append(measured)
        level = statistics.median(self._levels)
        if abs(level) <= self.tolerance:
            return None
        text = (
            f"Depth and the mount disagree: depth puts the ground {abs(level):.2f} m "
            f"{'higher, which tall grass also does' if level > 0 else 'lower'}. "
            "Check the camera's mount and base_height."
        )
        return Fault("location", "depth and mount disagree", text)
