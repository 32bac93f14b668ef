"""One camera's three topics, joined into frames without waiting for any of them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from rumex_perception.errors import RumexError
from rumex_perception.imaging.headers import seconds_of
from rumex_perception.imaging.pairing import DepthPairing, ImagePair
from rumex_perception.localization import CameraModel, Fault
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.subscription import QosMatchingSubscription

_SILENCE = 3.0  # seconds


@dataclass(eq=False)
class SyncedFrame:
    """A colour image's message and what belongs to it. Depth is filled in whenever it arrives."""

    images: ImagePair
    camera: CameraModel | None
    expects_depth: bool
    received: float = field(default_factory=time.monotonic)

    @property
    def header(self) -> Header:
        return self.images.color.header

    @property
    def seconds(self) -> float:
        return seconds_of(self.header)


class Inputs:
    """Lives on one thread, which also runs the callbacks of `group`."""

    def __init__(
        self,
        node: Node,
        prefix: str,
        group: CallbackGroup,
        diagnostics: Diagnostics,
        on_frame: Callable[[SyncedFrame], None],
    ) -> None:
        self.image = QosMatchingSubscription(
            node, f"{prefix}image", [Image, CompressedImage], self._on_image, group
        )
        self.depth = QosMatchingSubscription(
            node, f"{prefix}depth", [Image, CompressedImage], self._on_depth, group
        )
        self.info = QosMatchingSubscription(
            node, f"{prefix}camera_info", [CameraInfo], self._on_info, group
        )
        self._diagnostics, self._on_frame = diagnostics, on_frame
        self._pairing = DepthPairing()
        self._calibration: tuple[Any, ...] = ()
        self._camera: CameraModel | None = None
        self._why_no_camera = f"No camera_info on {self.info.topic}, so plants can't be located."

    def poll(self, active: bool) -> None:
        for subscription in self.image, self.depth, self.info:
            subscription.poll() if active else subscription.rest()

    def faults(self) -> Iterator[Fault]:
        if self.image.silent_for > _SILENCE:
            others = ", ".join(self.image.alternatives()) or "none"
            text = f"No images on {self.image.topic}. Other image topics: {others}."
            yield Fault("camera", "no images", text, serious=True)
        elif self._camera is None and (self._calibration or self.info.silent_for > _SILENCE):
            yield Fault("location", "no calibration", self._why_no_camera)

    def conflict(self) -> Fault | None:
        """A fault if two cameras share a topic, since their frames would misplace plants."""
        for subscription in self.image, self.depth, self.info:
            if subscription.publisher_count > 1:
                text = (
                    f"{subscription.topic} has {subscription.publisher_count} publishers, so "
                    "plants are not located. Give each camera its own topics, and stop any replay."
                )
                return Fault("camera", "several publishers", text, serious=True)
        return None

    def _on_image(self, image: Any) -> None:
        expects_depth = self._pairing.has_seen_depth and self.depth.silent_for < 1
        self._on_frame(SyncedFrame(self._pairing.add_color(image), self._camera, expects_depth))

    def _on_depth(self, depth: Any) -> None:
        self._pairing.add_depth(depth)
        self._diagnostics.count("depth")

    def _on_info(self, info: CameraInfo) -> None:
        layout = info.width, info.height, info.binning_x, info.binning_y, info.roi
        calibration = *layout, info.distortion_model, bytes(info.k), bytes(info.d)
        if calibration != self._calibration:
            self._calibration = calibration
            try:
                self._camera = CameraModel.from_info(info)
            except RumexError as error:
                self._camera, self._why_no_camera = None, str(error)
