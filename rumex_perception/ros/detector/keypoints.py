"""A camera's thread that publishes `~/keypoints`, without waiting for TF."""

import time
from collections.abc import Callable

from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.results import keypoint_cloud
from rumex_perception.ros.detector.worker import BACKLOG, Worker


class KeypointThread:
    def __init__(self, camera: CameraChannel, pass_on: Callable[[FrameInFlight], None]) -> None:
        self._publisher, self._geometry = camera.publishers.keypoints, camera.geometry
        self._diagnostics, self._pass_on = camera.diagnostics, pass_on
        self._worker = Worker(
            self._publish, lambda error: camera.diagnostics.failure("location", error), BACKLOG
        )

    def accept(self, frame: FrameInFlight) -> None:
        self._worker.offer(frame)

    def stop(self) -> None:
        self._worker.stop()

    def _publish(self, frame: FrameInFlight) -> None:
        if self._publisher.get_subscription_count():
            if frame.settings.keypoints_wait:
                self._geometry.await_depth(frame, self._worker.stopping)
            start, leaves = time.thread_time(), frame.detections.leaves
            points, sources = self._geometry.keypoints(frame)
            self._publisher.publish(keypoint_cloud(frame.synced.header, leaves, points, sources))
            self._diagnostics.count("keypoints", time.thread_time() - start)
        self._pass_on(frame)
