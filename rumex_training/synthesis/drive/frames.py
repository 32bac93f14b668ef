"""The frames that the cameras deliver on a drive, and the faults that spoil them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rumex_perception.arrays import Raster, RgbImage
from rumex_perception.leaves import Leaves
from rumex_perception.poses import Pose, level_pose
from rumex_training.synthesis.drive.camera import SimulatedCamera
from rumex_training.synthesis.drive.simulation import SimulatedDrive

_BUMPER_HEIGHT = 0.35


@dataclass(frozen=True, eq=False)
class SimulatedFrame:
    """`camera` and `time` are the truth. A fault may change any other field."""

    camera: SimulatedCamera
    time: float
    stamp: float
    pose: Pose  # of base_link in the fixed frame, at the stamp
    mount: Pose
    shown: float  # the time whose view the picture shows
    cover: int | None = None  # the grey that a blinded camera gives instead
    odometry: Pose | None = None  # the pose in odom, if the fixed frame is another one
    bumper_only: bool = False  # whether the sun has blinded all depth but the bumper's

    def picture(self, drive: SimulatedDrive) -> RgbImage:
        if self.cover is None:
            return drive.picture(self.shown, self.camera)
        rng = np.random.default_rng(round(self.time * 1000))
        grey = self.cover + rng.integers(-4, 5, self.camera.size[::-1])
        return grey.clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)

    def leaves(self, drive: SimulatedDrive) -> Leaves:
        return drive.leaves(self.shown, self.camera) if self.cover is None else Leaves.empty()

    def depth(self, healthy: Raster) -> Raster:
        """What the frame's faults leave of a depth image."""
        if not self.bumper_only:
            return healthy
        bumper = np.zeros_like(healthy)
        bumper[-len(healthy) // 6 :] = 1000 * (self.camera.height - _BUMPER_HEIGHT)
        return bumper


FrameFault = Callable[[SimulatedFrame], SimulatedFrame]


def frames_of(drive: SimulatedDrive, *faults: FrameFault) -> list[SimulatedFrame]:
    """The frames of all cameras in the order of time, with each fault applied in turn."""
    frames = []
    for camera in drive.cameras:
        for time in (drive.times + camera.delay).tolist():
            stamp = drive.start + time + drive.stamp_error
            pose = drive.odometry(time + drive.stamp_error)
            frames.append(SimulatedFrame(camera, time, stamp, pose, camera.mount, shown=time))
    frames.sort(key=lambda frame: frame.time)
    for fault in faults:
        frames = [fault(frame) for frame in frames]
    return frames


def during(
    start: float, end: float, camera: SimulatedCamera | None = None, **changes: Any
) -> FrameFault:
    """A fault of one camera or of all. It sets fields, to a value or by a function of the frame."""

    def apply(frame: SimulatedFrame) -> SimulatedFrame:
        spared = camera is not None and camera.name != frame.camera.name
        if spared or not start - 1e-6 <= frame.time < end - 1e-6:
            return frame
        return replace(frame, **{n: v(frame) if callable(v) else v for n, v in changes.items()})

    return apply


def jump_at(time: float, x: float = 0.0, y: float = 0.0, turn: float = 0.0) -> FrameFault:
    """From `time` on, poses are turned about the fixed frame's origin and then shifted."""
    return during(time, np.inf, pose=lambda frame: level_pose((x, y, 0), turn) @ frame.pose)
