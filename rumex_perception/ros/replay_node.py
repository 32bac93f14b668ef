"""Plays bags and images to the detector. It waits for each frame's result, so none is dropped."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from rumex_perception.errors import RumexError
from rumex_perception.files import write_atomically
from rumex_perception.imaging.messages import BadImage
from rumex_perception.imaging.provenance import marked_as_drawing
from rumex_perception.recordings import Field, Frame
from rumex_perception.ros.common.messages import image_message

_log = logging.getLogger(__name__)
_TIMEOUT = 10.0  # seconds to wait for the detector
_MOST_UNANSWERED = 3


class ReplayNode(Node):
    """Waits for `~/leaves` after each frame or, with `out`, for the overlay, and saves that there.

    `spin` must run the executor for a moment.
    """

    def __init__(
        self,
        spin: Callable[[], None],
        out: Path | None,
        detector: str = "rumex_detector",
        **options: Any,
    ) -> None:
        if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise RumexError(f"{out} is in use. Give a new or empty folder for the overlays.")
        super().__init__("rumex_replay", **options)
        self._spin, self._out, self._detector = spin, out, detector
        self._answer: Any = None
        self._images = self.create_publisher(Image, "image", 1)
        kind, topic = (
            (CompressedImage, "overlay/compressed") if out else (Detection2DArray, "leaves")
        )
        self._answers = self.create_subscription(
            kind, f"{detector}/{topic}", lambda answer: setattr(self, "_answer", answer), 1
        )

    def play(self, paths: Sequence[Path], topics: Sequence[str], rate: float, loop: bool) -> None:
        answered = unanswered = 0
        for frame, message in self._messages(Field.open(paths, topics), loop):
            self._await_detector()
            due = time.monotonic() + 1 / rate
            if self._publish_and_wait(message):
                answered, unanswered = answered + 1, 0
                if self._out:
                    overlay = marked_as_drawing(bytes(self._answer.data))
                    name = "_".join([f"{answered:06d}", *frame.camera_words])
                    write_atomically(self._out / f"{name}.jpg", overlay)
            elif (unanswered := unanswered + 1) == _MOST_UNANSWERED:
                break
            self._wait(lambda: False, until=due)
        if unanswered:
            raise RumexError(f"The detector fell silent after {answered} frames. See its log.")
        _log.info("Frames answered: %d%s", answered, f"; see {self._out}" if self._out else "")

    def _messages(self, field: Field, loop: bool) -> Iterator[tuple[Frame, Image]]:
        """The detector reads one image topic, so a bag's cameras are played one after another."""
        while True:
            played = False
            for frame in (frame for part in field.parts for frame in Field([part])):
                stamp = Time(nanoseconds=frame.stamp) if frame.stamp else self.get_clock().now()
                header = Header(stamp=stamp.to_msg(), frame_id="camera")
                try:
                    yield frame, image_message(header, frame.image())
                    played = True
                except BadImage as error:
                    _log.warning("Skipping a frame of %s: %s", frame.source, error)
            if not played:
                raise RumexError("The field holds no frame that can be read.")
            if not loop:
                return

    def _await_detector(self) -> None:
        def listening() -> bool:
            readers = self.get_subscriptions_info_by_topic(self._images.topic_name)
            found = any(reader.node_name == self._detector for reader in readers)
            return found and self._images.get_subscription_count() >= len(readers)

        while not self._wait(listening, until=time.monotonic() + _TIMEOUT):
            _log.info("Waiting for %s to read %s", self._detector, self._images.topic_name)

    def _publish_and_wait(self, message: Image) -> bool:
        def answered() -> bool:
            return self._answer is not None and self._answer.header.stamp == message.header.stamp

        self._answer = None
        self._images.publish(message)
        return self._wait(answered, until=time.monotonic() + _TIMEOUT)

    def _wait(self, condition: Callable[[], bool], until: float) -> bool:
        while not condition():
            if time.monotonic() >= until:
                return False
            self._spin()
        return True
