"""The frames of all of a rig's cameras, in the order recorded, each with its geometry."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.headers import seconds_of
from rumex_perception.imaging.messages import BadImage, decode_color, decode_reduced
from rumex_perception.imaging.pairing import DepthPairing, ImagePair
from rumex_perception.imaging.photos import Reduced, Reduction
from rumex_perception.imaging.region import Region
from rumex_perception.localization import Depth, Extrinsics, Fault, FrameGeometry
from rumex_perception.poses import Pose
from rumex_perception.recordings.bag.messages import image_fields
from rumex_perception.recordings.bag.storage import Message
from rumex_perception.recordings.drive.cameras import RigCamera
from rumex_perception.recordings.drive.rig import Rig

_PATIENCE = 250_000_000  # nanoseconds of recording for which a frame waits for its depth
_MOST_HELD = 16  # frames, and depth images, for each camera

NO_TRANSFORM = Fault(
    "location",
    "no transform",
    "TF gives no pose at the frame's stamp. Check odometry and the camera's clock.",
)


@dataclass(frozen=True, eq=False)
class DriveFrame:
    """A decoded frame."""

    camera: RigCamera
    message: Any  # the colour message's fields
    picture: Reduced
    geometry: FrameGeometry
    depth_fault: Fault | None  # why its depth is not used, if it has any

    @property
    def odom_from_base(self) -> Pose:
        """A drive's fixed frame is its odometry frame."""
        return self.geometry.fixed_from_base

    @cached_property
    def image(self) -> RgbImage:
        """The picture at the camera's full resolution."""
        return self.picture.image if self.picture.factor == 1 else decode_color(self.message)


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    """A frame that is not decoded yet, so that the caller can decode several at once."""

    rig: Rig
    camera: RigCamera
    recorded: int  # nanoseconds
    messages: ImagePair | Fault  # a fault if the colour message is damaged

    @property
    def lacks_depth(self) -> bool:
        expects_depth = self.camera.depth_topic is not None
        return expects_depth and isinstance(self.messages, ImagePair) and not self.messages.depth

    def decode(self, reduction: Reduction, region: Region) -> DriveFrame | Fault:
        """`region` is the part of the frame in which plants will be looked for."""
        if isinstance(self.messages, Fault):
            return self.messages
        rig, camera, color, depth = self.rig, self.camera, self.messages.color, self.messages.depth
        stamps = np.array([seconds_of(color.header)])
        odom_from_base = rig.odom_from_base(stamps)[0]
        base_from_camera = camera.tree.at(rig.base_frame, camera.frame, stamps)[0]
        if not np.isfinite([odom_from_base, base_from_camera]).all():
            return NO_TRANSFORM
        try:
            picture = decode_reduced(color, reduction)
        except BadImage as error:
            return _unreadable(error)
        depth = depth and Depth.aligned_to(depth, picture.size, color.header.frame_id)
        depth, depth_fault = (None, depth) if isinstance(depth, Fault) else (depth, None)
        geometry = FrameGeometry(
            float(stamps[0]),
            camera.model,
            Extrinsics(base_from_camera, rig.base_height),
            odom_from_base,
            region.window_in(picture.size),
            depth,
        )
        return DriveFrame(camera, color, picture, geometry, depth_fault)


def recorded_frames(rig: Rig) -> Iterator[RecordedFrame]:
    """One for each colour message. A frame is held back briefly if its depth is still to come."""
    pairings = {camera: DepthPairing(_MOST_HELD) for camera in rig.cameras}
    by_color = {camera.color_topic: camera for camera in rig.cameras}
    by_depth = {camera.depth_topic: camera for camera in rig.cameras}
    held: deque[RecordedFrame] = deque()
    for message in rig.segment.messages():
        if camera := by_color.get(message.topic.name):
            held.append(RecordedFrame(rig, camera, message.time, _pair(message, pairings[camera])))
        elif camera := by_depth.get(message.topic.name):
            with suppress(BadImage):  # the ground plane is used instead
                pairings[camera].add_depth(image_fields(message))
        while held and (
            not held[0].lacks_depth
            or message.time - held[0].recorded >= _PATIENCE
            or len(held) >= _MOST_HELD * len(rig.cameras)
        ):
            yield held.popleft()
    yield from held


def _pair(color: Message, pairing: DepthPairing) -> ImagePair | Fault:
    try:
        return pairing.add_color(image_fields(color))
    except BadImage as error:
        return _unreadable(error)


def _unreadable(error: BadImage) -> Fault:
    return Fault("camera", "bad image", str(error))
