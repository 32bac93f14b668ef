"""One simulated drive: a robot and its sensors on a route over a pasture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats, Raster, RgbImage
from rumex_perception.leaves import Leaves
from rumex_perception.poses import Pose
from rumex_training.synthesis.drive.camera import SimulatedCamera
from rumex_training.synthesis.drive.gnss import SimulatedGnss
from rumex_training.synthesis.drive.pasture import Pasture
from rumex_training.synthesis.drive.route import Drift, Route, out_and_back, pose_at

START = 1000.0


@dataclass(frozen=True, eq=False)
class SimulatedDrive:
    """A `time` is in seconds since the start. Where no `camera` is given, the first one looks."""

    route: Route = field(default_factory=lambda: out_and_back(4.5))
    pasture: Pasture = field(default_factory=Pasture)
    cameras: Sequence[SimulatedCamera] = (SimulatedCamera(),)
    drift: Drift = field(default_factory=Drift)
    gnss: SimulatedGnss = field(default_factory=SimulatedGnss)
    rate: float = 10.0  # each camera's frames a second
    stamp_error: float = 0.0  # seconds by which the cameras' stamps are late
    start: float = START  # the stamp at time 0
    margin: float = 0.0  # seconds without frames at either end, so that TF covers every frame
    seed: int = 0  # of the noise in odometry and fixes

    def __post_init__(self) -> None:
        names = [camera.name for camera in self.cameras]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"Give one camera or more, each with a name of its own, not {names}.")

    def with_cameras(self, **changes: Any) -> SimulatedDrive:
        """A copy with the same changes to every camera."""
        return replace(self, cameras=[replace(camera, **changes) for camera in self.cameras])

    def with_pasture(self, **changes: Any) -> SimulatedDrive:
        return replace(self, pasture=replace(self.pasture, **changes))

    @property
    def camera(self) -> SimulatedCamera:
        return self.cameras[0]

    @cached_property
    def times(self) -> Floats:
        """When a camera without a delay takes its frames."""
        return np.arange(self.margin, self.route.seconds - self.margin, 1 / self.rate)

    def pose(self, time: float) -> Pose:
        """The true pose of base_link in the world."""
        return pose_at(self._true_ticks, time)

    def odometry(self, time: float) -> Pose:
        """The reckoned pose of base_link in odom."""
        return pose_at(self._reckoned_ticks, time)

    def picture(self, time: float, camera: SimulatedCamera | None = None) -> RgbImage:
        return (camera or self.camera).picture(self.pasture.turf, self.pose(time))

    def keypoints(self, time: float, camera: SimulatedCamera | None = None) -> Floats:
        return (camera or self.camera).keypoints(self.pasture, self.pose(time))

    def leaves(self, time: float, camera: SimulatedCamera | None = None) -> Leaves:
        return (camera or self.camera).leaves(self.pasture, self.pose(time))

    def depth_image(
        self, time: float, camera: SimulatedCamera | None = None, leaves: bool = True
    ) -> Raster:
        camera = camera or self.camera
        rng = np.random.default_rng([round(time * 1000), self.cameras.index(camera)])
        keypoints = self.keypoints(time, camera) if leaves else np.empty(0)
        return camera.depth_image(keypoints, self.pasture.sward_height, rng)

    @cached_property
    def _true_ticks(self) -> Floats:
        return self.route.integrate(Drift())

    @cached_property
    def _reckoned_ticks(self) -> Floats:
        return self.route.integrate(self.drift, self.seed)
