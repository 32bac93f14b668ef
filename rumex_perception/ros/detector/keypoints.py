"""The thread that publishes `~/keypoints`, which must wait neither for TF nor for the network."""

import time
from collections.abc import Callable

from rclpy.publisher import Publisher

from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.geometry import DetectedFrame, GeometrySource
from rumex_perception.ros.detector.serialized import keypoint_cloud
from rumex_perception.ros.detector.worker import BACKLOG, Worker


class KeypointThread:
    def __init__(
        self,
        publisher: Publisher,
        geometry: GeometrySource,
        diagnostics: Diagnostics,
        pass_on: Callable[[DetectedFrame], None],
    ) -> None:
        self._publisher, self._geometry, self._diagnostics = publisher, geometry, diagnostics
        self._pass_on = pass_on
        self._worker = Worker(self._publish, lambda e: diagnostics.failure("location", e), BACKLOG)

    def accept(self, frame: DetectedFrame) -> None:
        self._worker.offer(frame)

    def stop(self) -> None:
        self._worker.stop()

    def _publish(self, frame: DetectedFrame) -> None:
        if self._publisher.get_subscription_count():
            if frame.settings.keypoints_wait:
                self._geometry.await_depth(frame, self._worker.stopping)
            start, leaves = time.thread_time(), frame.detections.leaves
            points, sources = self._geometry.keypoints(frame)
            self._publisher.publish(keypoint_cloud(frame.synced.header, leaves, points, sources))
            self._diagnostics.count("keypoints", time.thread_time() - start)
        self._pass_on(frame)
