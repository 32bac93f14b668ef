"""Gathers a frame's geometry from its messages and TF. Each part is decoded or looked up once."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region
from rumex_perception.localization import Depth, Extrinsics, Fault, FrameGeometry
from rumex_perception.localization.deprojection import DepthSource, deproject
from rumex_perception.plants import FrameDetections
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.transforms import NoTransform, Transforms
from rumex_perception.ros.detector.inputs import SyncedFrame
from rumex_perception.site.settings import DetectorSettings

_TF_POLL, _STOP_POLL = 0.005, 0.1
_LATE_DEPTH = Fault(
    "location",
    "late depth",
    "Depth is late or has other stamps than the image, so the ground plane is used.",
)


@dataclass(eq=False)
class FrameInFlight:
    """A frame on its way from thread to thread. One thread has it at a time."""

    synced: SyncedFrame
    picture: Reduced  # no larger than the network needs it
    region: Region
    detections: FrameDetections
    settings: DetectorSettings  # with the threshold that was used
    awaits_looks: bool  # whether the model takes second looks
    depth: Depth | Fault | None = None
    extrinsics: Extrinsics | None = None

    @property
    def deadline(self) -> float:
        return self.synced.received + self.settings.patience


class GeometrySource:
    def __init__(self, transforms: Transforms, diagnostics: Diagnostics) -> None:
        self.transforms, self._diagnostics = transforms, diagnostics

    def keypoints(self, frame: FrameInFlight) -> tuple[Floats, Any]:
        """The keypoints in the optical frame and their DepthSource, without waiting for depth."""
        pixels, camera = frame.detections.leaves.keypoints.reshape(-1, 2), frame.synced.camera
        if not len(pixels) or camera is None or camera.size != frame.picture.size:
            return np.full((len(pixels), 3), np.nan), np.full(len(pixels), DepthSource.NONE)
        with suppress(NoTransform):  # reported with the plants
            self._extrinsics(frame)
        return deproject(pixels, camera, self.depth(frame), frame.extrinsics)

    def await_depth(self, frame: FrameInFlight, stopping: threading.Event) -> None:
        arrived = frame.synced.images.has_depth
        while frame.synced.expects_depth and not arrived.is_set():
            if time.monotonic() > frame.deadline or stopping.is_set():
                self._diagnostics.note(_LATE_DEPTH)
                return
            arrived.wait(min(frame.deadline - time.monotonic(), _STOP_POLL))

    def await_geometry(
        self, frame: FrameInFlight, stopping: threading.Event
    ) -> FrameGeometry | Fault:
        while True:
            try:
                return self._geometry(frame)
            except NoTransform as error:
                if time.monotonic() > frame.deadline or stopping.wait(_TF_POLL):
                    return Fault("location", "no transform", str(error))

    def _geometry(self, frame: FrameInFlight) -> FrameGeometry:
        synced, settings = frame.synced, frame.settings
        assert synced.camera is not None
        pose = self.transforms.at(synced.header, settings.fixed_frame, settings.base_frame)
        odometry = None
        if settings.odom_frame != settings.fixed_frame:
            with suppress(NoTransform):  # optical flow and momentum then detect jumps
                odometry = self.transforms.at(
                    synced.header, settings.odom_frame, settings.base_frame
                )
        return FrameGeometry(
            stamp=synced.seconds,
            camera=synced.camera,
            extrinsics=self._extrinsics(frame),
            fixed_from_base=pose,
            window=frame.region.window_in(frame.picture.size),
            odom_from_base=odometry,
        )

    def _extrinsics(self, frame: FrameInFlight) -> Extrinsics:
        if frame.extrinsics is None:
            header, settings = frame.synced.header, frame.settings
            base_from_camera = self.transforms.at(header, settings.base_frame, header.frame_id)
            frame.extrinsics = Extrinsics(base_from_camera, settings.base_height)
        return frame.extrinsics

    def depth(self, frame: FrameInFlight) -> Depth | None:
        """Decodes the frame's depth, if it has arrived."""
        message, frame_id = frame.synced.images.depth, frame.synced.header.frame_id
        if frame.depth is None and message is not None:
            frame.depth = Depth.aligned_to(message, frame.picture.size, frame_id)
            if isinstance(frame.depth, Fault):
                self._diagnostics.note(frame.depth)
        return frame.depth if isinstance(frame.depth, Depth) else None
