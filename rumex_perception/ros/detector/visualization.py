"""A camera's thread that draws the overlay and the markers, only for subscribers."""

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
from rumex_perception.ros.common.messages import as_data, image_message
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.markers import leaf_markers, marker_array, plant_markers
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.ros.detector.worker import Worker

_QUALITIES = (80, 60, 40, 25)
_DATAGRAM = 60_000  # bytes; a larger message is sent in fragments, and is lost if any of them is


class VisualizationThread:
    def __init__(self, camera: CameraChannel, plants: PlantList) -> None:
        self._camera, self._plants, self._publishers = camera, plants, camera.publishers
        self._shown = time.monotonic()
        self._worker = Worker(self._show, lambda error: camera.diagnostics.failure("scene", error))

    def accept(self, frame: FrameInFlight, result: Localization) -> None:
        own = self._publishers
        wanted = own.markers, own.overlay, own.compressed, self._plants.markers
        if any(publisher and publisher.get_subscription_count() for publisher in wanted):
            self._worker.offer((frame, result))

    def stop(self) -> None:
        self._worker.stop()

    def _show(self, located: tuple[FrameInFlight, Localization]) -> None:
        (frame, result), start, publishers = located, time.monotonic(), self._publishers
        self._publish_markers(frame, result, lifetime=3 * min(start - self._shown, 5))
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

    def _publish_markers(self, frame: FrameInFlight, result: Localization, lifetime: float) -> None:
        header, own, shared = frame.synced.header, self._publishers.markers, self._plants.markers
        fixed = Header(stamp=header.stamp, frame_id=frame.settings.fixed_frame)
        if own.get_subscription_count():
            markers = leaf_markers(header, self._camera.geometry.keypoints(frame)[0])
            if shared is None and result.tracks is not None:
                markers += plant_markers(fixed, result.tracks)
            own.publish(marker_array(header, markers, lifetime))
        # Of several cameras, the first that is ready draws the plants for all.
        is_first = self._plants.readiness.cameras[:1] == [self._camera.name]
        if shared and shared.get_subscription_count() and is_first and result.tracks is not None:
            shared.publish(marker_array(fixed, plant_markers(fixed, result.tracks), lifetime))

    def _with_health(self, overlay: RgbImage) -> RgbImage:
        ready = self._camera.name in self._plants.readiness.cameras
        faults = self._camera.diagnostics.faults
        words = ["ready" if ready else "NOT READY", *(fault.name for fault in faults)]
        return draw_status(overlay, " | ".join(words), good=ready and not faults)


def _draw(frame: FrameInFlight, result: Localization) -> RgbImage:
    picture = frame.picture
    scale = min(frame.settings.overlay_width / picture.size[0], 1)
    if scale * picture.factor > 1:  # the overlay shows more than the network saw
        picture = Reduced(decode_color(frame.synced.images.color))
    small = rescale(picture.image, scale * picture.factor)
    leaves = frame.detections.leaves.transformed(scale * np.eye(2, 3))
    plants = [
        replace(plant, root=scale * plant.root, covariance=scale**2 * plant.covariance)
        for plant in frame.detections.plants
    ]
    listed = result.tracks.id.tolist() if result.tracks else []
    ids = {
        sighting.row: plant_id
        for plant_id, sighting in result.associations.items()
        if plant_id in listed and sighting.share > 0.5
    }
    shaded = shade_outside(small, frame.region.within(small))
    return draw_plants(draw_leaves(shaded, leaves), plants, ids)


def _compressed(header: Header, overlay: RgbImage) -> CompressedImage:
    blue_first = cv2.cvtColor(overlay, cv2.COLOR_RGB2BGR)
    for quality in _QUALITIES:
        _, jpeg = cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])
        if len(jpeg) <= _DATAGRAM:
            break
    return CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=as_data(jpeg))
