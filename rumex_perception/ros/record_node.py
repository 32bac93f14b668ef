"""The rumex_record node: thins each colour stream for `ros2 bag record`, finds GNSS receivers and
IMUs by their type, and watches the disk."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, Imu, NavSatFix

from rumex_perception.files import require_room
from rumex_perception.ros.common.subscription import QosMatchingSubscription
from rumex_perception.ros.survey_sensors import needs_relay

_log = logging.getLogger(__name__)
_CHECK_INTERVAL = 0.2  # seconds
_MAX_SILENCE = 3.0  # seconds without an image before a camera is reported
_REPORT_INTERVAL = 10.0  # seconds between reports of one silent camera
_RELAYED_TYPES = {"sensor_msgs/msg/NavSatFix": NavSatFix, "sensor_msgs/msg/Imu": Imu}


class RecordNode(Node):
    def __init__(
        self, folder: Path, keep_free_gb: float, rate: float, cameras: Sequence[str]
    ) -> None:
        """`cameras` is empty for a single camera. With a rate of 0 no image is republished."""
        super().__init__("rumex_record")
        self._folder, self._keep_free_gb = folder, keep_free_gb
        self._streams = [_ThinnedStream(self, camera, rate) for camera in cameras or [""]]
        self._relayed: set[str] = set()
        self._next_check = 0.0

    def watch(self) -> None:
        """Reports silent cameras. Raises RumexError when the disk is too full to go on."""
        now = time.monotonic()
        if now < self._next_check:
            return
        self._next_check = now + _CHECK_INTERVAL
        require_room(self._folder, self._keep_free_gb)
        for stream in self._streams:
            stream.watch(now)
        for topic, (kind, *_) in self.get_topic_names_and_types():
            is_new = kind in _RELAYED_TYPES and topic not in self._relayed
            if is_new and needs_relay(topic, self.get_namespace()):
                self._relay(topic, _RELAYED_TYPES[kind])

    def _relay(self, topic: str, kind: Any) -> None:
        """Best effort hears any publisher, and raw messages need no decoding."""
        self._relayed.add(topic)
        publisher = self.create_publisher(kind, f"~/relay{topic}", 50)
        self.create_subscription(kind, topic, publisher.publish, qos_profile_sensor_data, raw=True)
        _log.info("Recording %s as %s.", topic, publisher.topic_name)


class _ThinnedStream:
    """Republishes `<camera>/image` on `~/<camera>/image`, at most `rate` times a second."""

    def __init__(self, node: Node, camera: str, rate: float) -> None:
        self._node, self._camera, self._rate = node, camera, rate
        self._name = f"{camera}/image" if camera else "image"
        self._publisher: Any = None  # made with the first image, which decides its type
        self._next_frame = self._next_report = 0.0
        self._image = QosMatchingSubscription(
            node, self._name, [Image, CompressedImage], self._on_image, node.default_callback_group
        )

    def watch(self, now: float) -> None:
        self._image.poll()
        if self._image.silent_for > _MAX_SILENCE and now > self._next_report:
            self._next_report = now + _REPORT_INTERVAL
            _log.error(
                "No images on %s, so %s is not being recorded. Is it connected, and is "
                "husky.launch.py running with the same site file? Other image topics: %s.",
                self._image.topic,
                f"camera {self._camera}" if self._camera else "the camera",
                ", ".join(self._image.alternatives()) or "none",
            )

    def _on_image(self, image: Any) -> None:
        now = time.monotonic()
        if not self._rate or now < self._next_frame:
            return
        # A frame up to half a period late leaves the schedule as it is, so the mean rate holds.
        # A longer gap restarts the schedule, so no burst of frames follows it.
        self._next_frame = max(self._next_frame, now - 0.5 / self._rate) + 1 / self._rate
        if self._publisher is None:
            self._publisher = self._node.create_publisher(type(image), f"~/{self._name}", 10)
        if isinstance(image, self._publisher.msg_type):  # a topic in a bag can have only one type
            self._publisher.publish(image)
        else:
            _log.error("%s changed its type. Start a new recording.", self._image.topic)
