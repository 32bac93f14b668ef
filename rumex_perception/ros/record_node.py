"""The rumex_record node: thins the colour stream for `ros2 bag record`, and watches the disk."""

import logging
import time
from pathlib import Path
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rumex_perception.files import require_room
from rumex_perception.ros.common.subscription import QosMatchingSubscription

_log = logging.getLogger(__name__)
_SILENCE = 3.0  # seconds


class RecordNode(Node):
    def __init__(self, folder: Path, keep_free_gb: float, rate: float) -> None:
        """With a rate of 0 it passes nothing on, and only watches."""
        super().__init__("rumex_record")
        self._folder, self._keep_free_gb, self._rate = folder, keep_free_gb, rate
        self._publisher: Any = None
        self._next_frame = self._next_check = self._next_warning = 0.0
        self._image = QosMatchingSubscription(
            self, "image", [Image, CompressedImage], self._on_image, self.default_callback_group
        )

    def watch(self) -> None:
        """Raises RumexError when the recording must end."""
        now = time.monotonic()
        if now < self._next_check:
            return
        self._next_check = now + 0.2
        require_room(self._folder, self._keep_free_gb)
        self._image.poll()
        if self._image.silent_for > _SILENCE and now > self._next_warning:
            self._next_warning = now + 10
            _log.error(
                "No images on %s, so none are recorded. Is husky.launch.py running, with the same "
                "site file? Other image topics: %s.",
                self._image.topic,
                ", ".join(self._image.alternatives()) or "none",
            )

    def _on_image(self, image: Any) -> None:
        now = time.monotonic()
        if not self._rate or now < self._next_frame:
            return
        # Keeps to the beat when a frame is a little late, but sends no burst after a gap.
        self._next_frame = max(self._next_frame, now - 0.5 / self._rate) + 1 / self._rate
        if self._publisher is None:
            self._publisher = self.create_publisher(type(image), "~/image", 10)
        if isinstance(image, self._publisher.msg_type):  # a bag's topic has one type
            self._publisher.publish(image)
        else:
            _log.error("%s changed its type. Start a new recording.", self._image.topic)
