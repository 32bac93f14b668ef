"""Whether a tool may act on `~/plants`, and whether each camera's strip is being watched."""

import threading
import time
from collections.abc import Sequence

from rclpy.node import Node
from std_msgs.msg import Bool


class Readiness:
    """A camera's readiness lapses unless its frames renew it, so a silent failure ends it too.

    The node is ready while any camera is. A camera that has failed adds no plants, so all that are
    listed remain safe to strike.
    """

    def __init__(self, node: Node, cameras: Sequence[str]) -> None:
        self.publisher = node.create_publisher(Bool, "~/ready", 1)
        self._strips = {
            camera: node.create_publisher(Bool, f"~/{camera}/ready", 1)
            for camera in cameras
            if camera
        }
        self._until = dict.fromkeys(cameras, 0.0)
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self.cameras)

    @property
    def cameras(self) -> list[str]:
        """The cameras that are ready."""
        return [camera for camera, until in self._until.items() if time.monotonic() < until]

    def renew(self, camera: str, until: float) -> None:
        """`until` is on the monotonic clock. A change is published at once."""
        before, self._until[camera] = self.cameras, until
        if self.cameras != before:
            self.publish()

    def withdraw(self, camera: str) -> None:
        self.renew(camera, 0.0)

    def withdraw_all(self) -> None:
        before, self._until = self.cameras, dict.fromkeys(self._until, 0.0)
        if before:
            self.publish()

    def publish(self) -> None:
        with self._lock:  # or an old value could overtake a new one
            ready = self.cameras
            self.publisher.publish(Bool(data=bool(ready)))
            for camera, publisher in self._strips.items():
                publisher.publish(Bool(data=camera in ready))
