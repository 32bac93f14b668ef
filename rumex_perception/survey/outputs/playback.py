"""review.mcap: what the survey saw, frame by frame, for Foxglove, RViz or `ros2 bag play`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.drawing import ROOT, draw_leaves, draw_plants, draw_status
from rumex_perception.localization import Localization
from rumex_perception.mapping import Tracks
from rumex_perception.plants import FrameDetections
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, TF
from rumex_perception.recordings.bag.writer import (
    Fields,
    McapWriter,
    header,
    jpeg_image,
    transform,
    vector,
)
from rumex_perception.recordings.drive import DriveFrame, Rig, RigCamera
from rumex_perception.survey.gnss.placing import PlacedDrive

MAP_FRAME = "map"
_MARKERS = "visualization_msgs/msg/MarkerArray"
_JPEG_QUALITY = 85
_SPHERE, _LINE_STRIP, _DELETE_ALL = 2, 4, 3
_ROOT = dict(zip("rgba", (*(part / 255 for part in ROOT), 1), strict=True))


class Playback:
    """Where a drive has several cameras, each camera's topics and markers carry its name."""

    def __init__(self, bag: McapWriter, drives: Sequence[PlacedDrive]) -> None:
        self._bag = bag
        self._names_cameras = any(len(drive.rig.cameras) > 1 for drive in drives)
        self._markers: dict[RigCamera, list[Fields]] = {}  # those of each camera's latest frame
        self._last_stamp: float | None = None

    def write_frame(
        self,
        drive: PlacedDrive,
        frame: DriveFrame,
        detections: FrameDetections,
        result: Localization,
    ) -> None:
        camera, stamp = frame.camera, frame.geometry.stamp
        prefix = f"{camera.name}/" if self._names_cameras else ""
        self._write_transforms(drive, frame)

        in_camera = {"header": header(stamp, camera.frame)}
        info = vars(camera.info) | {"roi": vars(camera.info.roi)} | in_camera
        self._bag.write(f"/rumex_survey/{prefix}camera_info", CAMERA_INFO, stamp, info)
        overlay = jpeg_image(_overlay(frame, detections, result), _JPEG_QUALITY) | in_camera
        topic = f"/rumex_survey/{prefix}overlay/compressed"
        self._bag.write(topic, COMPRESSED_IMAGE, stamp, overlay | {"format": "jpeg"})

        own = [*_roots(result.tracks), *_outline(result.footprint)]
        self._markers[camera] = [marker | {"ns": prefix + marker["ns"]} for marker in own]
        self._write_markers(drive.rig, stamp)

    def _write_transforms(self, drive: PlacedDrive, frame: DriveFrame) -> None:
        rig, stamp, pose = drive.rig, frame.geometry.stamp, frame.odom_from_base
        links = [(rig.base_frame, frame.camera.frame, frame.geometry.extrinsics.base_from_camera)]
        if stamp != self._last_stamp:  # cameras may share a stamp, and tf2 warns of repeats
            links.append((rig.odom_frame, rig.base_frame, pose))
            if rig.odom_frame != MAP_FRAME:
                links.append((MAP_FRAME, rig.odom_frame, drive.map_from_odom(stamp, pose)))
        self._last_stamp = stamp
        transforms = [transform(stamp, *link) for link in links]
        self._bag.write("/tf", TF, stamp, {"transforms": transforms})

    def _write_markers(self, rig: Rig, stamp: float) -> None:
        shown = [marker for camera in rig.cameras for marker in self._markers.get(camera, ())]
        in_odom = {"header": header(stamp, rig.odom_frame)}
        markers = [marker | in_odom for marker in ({"action": _DELETE_ALL}, *shown)]
        self._bag.write("/rumex_survey/markers", _MARKERS, stamp, {"markers": markers})


def _overlay(frame: DriveFrame, detections: FrameDetections, result: Localization) -> RgbImage:
    image = draw_plants(draw_leaves(frame.image, detections.leaves), detections.plants)
    return draw_status(image, result.faults[0].name, good=False) if result.faults else image


def _roots(tracks: Tracks | None) -> list[Fields]:
    listed = zip(tracks.id.tolist(), tracks.position, strict=True) if tracks else ()
    return [
        _marker("roots", _SPHERE, 0.05, position) | {"id": track_id, "color": _ROOT}
        for track_id, position in listed
    ]


def _outline(footprint: Floats | None) -> list[Fields]:
    if footprint is None:
        return []
    points = [vector(corner) for corner in (*footprint, footprint[0])]
    white = dict.fromkeys("rgba", 1.0)
    return [_marker("seen", _LINE_STRIP, 0.01, np.zeros(3)) | {"points": points, "color": white}]


def _marker(namespace: str, kind: int, size: float, position: Floats) -> Fields:
    pose = {"position": vector(position), "orientation": {"w": 1.0}}
    return {"ns": namespace, "type": kind, "pose": pose, "scale": vector([size] * 3)}
