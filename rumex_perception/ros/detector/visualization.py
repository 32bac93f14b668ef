"""The thread that draws the overlay and the markers: seldom, and only for subscribers."""

import time
from dataclasses import replace

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from rumex_perception.arrays import RgbImage
from rumex_perception.drawing import draw_leaves, draw_plants, draw_status, shade_outside
from rumex_perception.imaging.messages import decode_color
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.resampling import rescale
from rumex_perception.localization import Localization
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.messages import as_data, image_message
from rumex_perception.ros.detector.geometry import DetectedFrame, GeometrySource
from rumex_perception.ros.detector.markers import leaf_markers, marker_array, plant_markers
from rumex_perception.ros.detector.publishers import Publishers
from rumex_perception.ros.detector.readiness import Readiness
from rumex_perception.ros.detector.worker import Worker

_QUALITIES = (80, 60, 40, 25)
_DATAGRAM = 60_000  # bytes; a larger message goes in pieces, and wifi need lose only one of them


class VisualizationThread:
    def __init__(
        self,
        publishers: Publishers,
        readiness: Readiness,
        geometry: GeometrySource,
        diagnostics: Diagnostics,
    ) -> None:
        self._publishers, self._readiness = publishers, readiness
        self._geometry, self._diagnostics = geometry, diagnostics
        self._shown = time.monotonic()
        self._worker = Worker(self._show, lambda error: diagnostics.failure("scene", error))

    def accept(self, frame: DetectedFrame, result: Localization) -> None:
        wanted = self._publishers.markers, self._publishers.overlay, self._publishers.compressed
        if any(publisher.get_subscription_count() for publisher in wanted):
            self._worker.offer((frame, result))

    def stop(self) -> None:
        self._worker.stop()

    def _show(self, located: tuple[DetectedFrame, Localization]) -> None:
        (frame, result), start, publishers = located, time.monotonic(), self._publishers
        if publishers.markers.get_subscription_count():
            self._publish_markers(frame, result, interval=min(start - self._shown, 5))
        raw = publishers.overlay.get_subscription_count()
        compressed = publishers.compressed.get_subscription_count()
        if raw or compressed:
            overlay, header = self._with_health(_draw(frame, result)), frame.synced.header
            if raw:
                publishers.overlay.publish(image_message(header, overlay))
            if compressed:
                publishers.compressed.publish(_compressed(header, overlay))
        self._shown = start
        self._worker.stopping.wait(start + 1 / frame.settings.view_rate - time.monotonic())

    def _publish_markers(self, frame: DetectedFrame, result: Localization, interval: float) -> None:
        header = frame.synced.header
        markers = leaf_markers(header, self._geometry.keypoints(frame)[0])
        if result.tracks is not None:
            fixed = Header(stamp=header.stamp, frame_id=frame.settings.fixed_frame)
            markers += plant_markers(fixed, result.tracks)
        self._publishers.markers.publish(marker_array(header, markers, seconds=3 * interval))

    def _with_health(self, overlay: RgbImage) -> RgbImage:
        ready, faults = bool(self._readiness), self._diagnostics.faults
        words = ["ready" if ready else "NOT READY", *(fault.name for fault in faults)]
        return draw_status(overlay, " | ".join(words), good=ready and not faults)


def _draw(frame: DetectedFrame, result: Localization) -> RgbImage:
    picture = frame.picture
    scale = min(frame.settings.overlay_width / picture.size[0], 1)
    if scale * picture.factor > 1:  # the overlay shows more than the network saw
        picture = Reduced(decode_color(frame.synced.image))
    small = rescale(picture.image, scale * picture.factor)
    leaves = frame.detections.leaves.transformed(scale * np.eye(2, 3))
    plants = [
        replace(plant, root=scale * plant.root, covariance=scale**2 * plant.covariance)
        for plant in frame.detections.plants
    ]
    listed = result.tracks.id.tolist() if result.tracks else []
    ids = {row: name for row, name in result.fed.items() if name in listed}
    shaded = shade_outside(small, frame.region.within(small))
    return draw_plants(draw_leaves(shaded, leaves), plants, ids)


def _compressed(header: Header, overlay: RgbImage) -> CompressedImage:
    blue_first = cv2.cvtColor(overlay, cv2.COLOR_RGB2BGR)
    for quality in _QUALITIES:
        _, jpeg = cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])
        if len(jpeg) <= _DATAGRAM:
            break
    return CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=as_data(jpeg))
