"""A run's frames, each with its detections and geometry, paired as the node pairs them."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.detector import Detector
from rumex_perception.imaging.headers import seconds_of
from rumex_perception.imaging.messages import BadImage, decode_color, decode_reduced
from rumex_perception.imaging.photos import Reduced
from rumex_perception.localization import Depth, Extrinsics, Fault, FrameGeometry
from rumex_perception.parallel import ordered_map
from rumex_perception.plants import FrameDetections
from rumex_perception.recordings.bag.messages import image_fields
from rumex_perception.survey.rig import Rig

_SAME_STAMP = 0.016  # seconds, as in the node
_PATIENCE = 250_000_000  # nanoseconds of recording for which a frame waits for its depth
_MOST_HELD = 16

NO_TRANSFORM = Fault(
    "location",
    "no transform",
    "TF gives no pose at the frame's stamp. Check odometry and the camera's clock.",
)


@dataclass(frozen=True, eq=False)
class SurveyedFrame:
    color: Any  # the message's fields
    picture: Reduced  # as the detector saw it
    detections: FrameDetections
    geometry: FrameGeometry
    depth_fault: Fault | None = None

    @cached_property
    def image(self) -> RgbImage:
        """At the camera's own size."""
        return self.picture.image if self.picture.factor == 1 else decode_color(self.color)


def surveyed_frames(rig: Rig, detector: Detector) -> Iterator[SurveyedFrame | Fault]:
    """One for each colour message, in order. A CPU works on several at once."""
    workers = None if detector.backend.name == "cpu" else 1
    return ordered_map(partial(_survey, rig, detector), _with_depth(rig), workers)


def _survey(rig: Rig, detector: Detector, messages: tuple[Any, Any]) -> SurveyedFrame | Fault:
    color, depth_message = messages
    if isinstance(color, Fault):
        return color
    stamps = np.array([seconds_of(color.header)])
    pose, mount = rig.odom_from_base(stamps)[0], rig.base_from(rig.camera_frame, stamps)[0]
    if not np.isfinite(pose + mount).all():
        return NO_TRANSFORM
    try:
        picture = decode_reduced(color, detector.reduction)
    except BadImage as error:
        return _unreadable(error)
    depth = depth_message and Depth.aligned_to(depth_message, picture.size, color.header.frame_id)
    geometry = FrameGeometry(
        stamp=float(stamps[0]),
        camera=rig.camera,
        extrinsics=Extrinsics(mount, rig.base_height),
        fixed_from_base=pose,
        window=detector.region.window_in(picture.size),
        depth=depth if isinstance(depth, Depth) else None,
    )
    fault = depth if isinstance(depth, Fault) else None
    detections = detector.process(picture.image, picture.factor)
    return SurveyedFrame(color, picture, detections, geometry, fault)


def _with_depth(rig: Rig) -> Iterator[tuple[Any, Any]]:
    """Each colour message's fields, and those of its depth, which may be recorded after it."""
    waiting: deque[tuple[int, Any]] = deque()
    depths: deque[Any] = deque(maxlen=_MOST_HELD)

    def depth_of(color: Any) -> Any:
        if isinstance(color, Fault):
            return None
        stamp = seconds_of(color.header)
        return next((d for d in depths if abs(seconds_of(d.header) - stamp) < _SAME_STAMP), None)

    for message in rig.run.messages():
        if message.topic.name == rig.run.color_topic:
            try:
                waiting.append((message.time, image_fields(message)))
            except BadImage as error:
                waiting.append((message.time, _unreadable(error)))
        elif message.topic.name == rig.depth_topic:
            with suppress(BadImage):  # the ground plane stands in
                depths.append(image_fields(message))
        else:
            continue
        while waiting:
            recorded, color = waiting[0]
            depth = depth_of(color)
            patient = message.time - recorded < _PATIENCE and len(waiting) < _MOST_HELD
            if rig.depth_topic and depth is None and patient:
                break
            yield waiting.popleft()[1], depth
    yield from ((color, depth_of(color)) for _, color in waiting)


def _unreadable(error: BadImage) -> Fault:
    return Fault("camera", "bad image", str(error))
