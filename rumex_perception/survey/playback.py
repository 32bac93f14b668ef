"""review.mcap: what the survey saw, frame by frame, for Foxglove, RViz or `ros2 bag play`."""

from __future__ import annotations

from io import BytesIO

import numpy as np
from PIL import Image

from rumex_perception.arrays import Floats
from rumex_perception.drawing import ROOT, draw_leaves, draw_plants, draw_status
from rumex_perception.localization import Localization, Tracks
from rumex_perception.poses import pose_from, quaternion_from
from rumex_perception.recordings.bag.mcap_writer import (
    Fields,
    McapWriter,
    header,
    transform,
    vector,
)
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, TF
from rumex_perception.survey.frames import SurveyedFrame
from rumex_perception.survey.placing import Drive
from rumex_perception.survey.trajectory import as_points, heading_of

MAP_FRAME = "map"
_MARKERS = "visualization_msgs/msg/MarkerArray"
_SPHERE, _LINE_STRIP, _DELETE_ALL = 2, 4, 3
_ROOT = dict(zip("rgba", (*(part / 255 for part in ROOT), 1), strict=True))


def write_frame(bag: McapWriter, drive: Drive, frame: SurveyedFrame, result: Localization) -> None:
    rig, geometry, stamp = drive.rig, frame.geometry, frame.geometry.stamp
    links = [
        (rig.odom_frame, rig.base_frame, geometry.fixed_from_base),
        (rig.base_frame, rig.camera_frame, geometry.extrinsics.base_from_camera),
    ]
    if rig.odom_frame != MAP_FRAME:
        links.append((MAP_FRAME, rig.odom_frame, _map_from_odom(drive, frame)))
    bag.write("/tf", TF, stamp, {"transforms": [transform(stamp, *link) for link in links]})
    on_camera = {"header": header(stamp, rig.camera_frame)}
    calibration = {name: value for name, value in vars(rig.camera_info).items() if name != "roi"}
    calibration["roi"] = vars(rig.camera_info.roi)
    bag.write("/rumex_survey/camera_info", CAMERA_INFO, stamp, calibration | on_camera)
    picture = {"format": "jpeg", "data": _overlay(frame, result)}
    bag.write("/rumex_survey/overlay/compressed", COMPRESSED_IMAGE, stamp, picture | on_camera)
    markers = [{"action": _DELETE_ALL}, *_roots(result.tracks), *_outline(result.footprint)]
    in_odom = {"header": header(stamp, rig.odom_frame)}
    bag.write("/rumex_survey/markers", _MARKERS, stamp, {"markers": [m | in_odom for m in markers]})


def _map_from_odom(drive: Drive, frame: SurveyedFrame) -> Floats:
    way, stamp, pose = drive.trajectory, frame.geometry.stamp, frame.geometry.fixed_from_base
    turn = float(way.sample(way.heading, stamp) - heading_of(pose))
    shift = way.place(stamp, 0) - np.exp(1j * turn) * as_points(pose[:3, 3])
    return pose_from((shift.real, shift.imag, 0), quaternion_from(0, 0, turn))


def _overlay(frame: SurveyedFrame, result: Localization) -> np.ndarray:
    image = draw_plants(draw_leaves(frame.image, frame.detections.leaves), frame.detections.plants)
    if result.faults:
        image = draw_status(image, result.faults[0].name, good=False)
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=85)
    return np.frombuffer(file.getvalue(), np.uint8)


def _roots(tracks: Tracks | None) -> list[Fields]:
    listed = zip(tracks.id.tolist(), tracks.position, strict=True) if tracks else ()
    return [
        _marker("roots", _SPHERE, 0.05, position) | {"id": name, "color": _ROOT}
        for name, position in listed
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
