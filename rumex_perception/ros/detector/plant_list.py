"""`~/plants`: the one plant map that all cameras feed, and its one list."""

import threading
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from rumex_perception.localization import Localization
from rumex_perception.localization.checks.stamps import TIME_JUMPED_BACK
from rumex_perception.mapping import Ended, Event, PlantMap
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.readiness import Readiness
from rumex_perception.ros.detector.results import plant_array

# Seconds between the lists of two cameras. A tool takes its speed from successive stamps.
_LEAST_INTERVAL = 0.02


class PlantList:
    """A camera's thread holds `lock` while it uses the map or publishes."""

    def __init__(self, node: Node, cameras: Sequence[str]) -> None:
        self.lock, self.plant_map = threading.Lock(), PlantMap()
        self.readiness = Readiness(node, cameras)
        # A single camera shows the plants among its own markers, which have this topic.
        several = len(cameras) > 1
        self.markers = node.create_publisher(MarkerArray, "~/markers", 1) if several else None
        self._publisher = node.create_publisher(Detection3DArray, "~/plants", 10)
        self._fixed_frame = ""
        self._last_stamp, self._last_camera = 0.0, ""
        self._listed = self._passed = 0
        self.plant_map.subscribe(self._count)

    def track_in(self, fixed_frame: str) -> None:
        """Forgets all plants if the frame has changed."""
        if fixed_frame != self._fixed_frame:
            self._fixed_frame, self._last_stamp = fixed_frame, 0.0
            self.plant_map.reset()

    def publish(self, camera: str, frame: FrameInFlight, result: Localization) -> None:
        """Publishes the frame's list, unless another camera's is as new, and updates readiness."""
        synced, settings = frame.synced, frame.settings
        if result.tracks is not None:
            interval = 0 if camera == self._last_camera else _LEAST_INTERVAL
            if synced.seconds > self._last_stamp + interval:
                header = Header(stamp=synced.header.stamp, frame_id=settings.fixed_frame)
                self._publisher.publish(plant_array(header, result.tracks))
                self._last_stamp, self._last_camera = synced.seconds, camera
                self._listed = len(result.tracks)
            self.readiness.renew(camera, synced.received + settings.ready_timeout)
        if TIME_JUMPED_BACK in result.faults:
            self._last_stamp = 0.0
        if TIME_JUMPED_BACK in result.faults or self.plant_map.odometry.lost:
            self.readiness.withdraw_all()
        elif any(fault.serious for fault in result.faults):
            self.readiness.withdraw(camera)

    def facts(self) -> dict[str, Any]:
        ready = bool(self.readiness)
        return {
            "ready": ready,
            "plants": self._listed if ready else "",
            "plants passed": self._passed,
        }

    def _count(self, event: Event) -> None:
        self._passed += isinstance(event, Ended) and event.plant is not None
