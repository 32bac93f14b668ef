"""A drive as record.launch.py would record it on a Husky: frames, calibration, TF and fixes."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.poses import level_pose, transform_points
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE, IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, FIX, TF
from rumex_perception.recordings.bag.writer import (
    Fields,
    header,
    jpeg_image,
    open_mcap,
    raw_image,
    transform,
)
from rumex_training.synthesis.drive.frames import SimulatedFrame, frames_of
from rumex_training.synthesis.drive.route import TICK
from rumex_training.synthesis.drive.simulation import SimulatedDrive

_ROBOT, _ANTENNA_FRAME = "/a200_0000", "gps_0_link"
_LATENCY = 0.04  # seconds from taking a frame until it is recorded


class Record(NamedTuple):
    topic: str
    kind: str
    seconds: float
    fields: Fields


RecordChange = Callable[[Record], Record | None]  # None leaves the record out


def records_of(
    drive: SimulatedDrive,
    frames: Sequence[SimulatedFrame] | None = None,
    picture: Callable[[SimulatedFrame], RgbImage] | None = None,
    jpeg: bool = False,
) -> Iterator[Record]:
    """The records in the order of recording.

    Faults of the frames' pictures and stamps reach the bag. TF is the drive's own, without faults.
    """
    links = {camera.optical_frame: camera.mount for camera in drive.cameras}
    links[_ANTENNA_FRAME] = level_pose(drive.gnss.antenna, 0)
    static = [transform(drive.start, "base_link", *link) for link in links.items()]
    yield Record(f"{_ROBOT}/tf_static", TF, drive.start, {"transforms": static})
    images = (
        record
        for frame in (frames_of(drive) if frames is None else frames)
        for record in _frame(
            drive, frame, picture(frame) if picture else frame.picture(drive), jpeg
        )
    )
    yield from heapq.merge(_odometry(drive), _fixes(drive), images, key=lambda each: each.seconds)


def write_records(path: Path, records: Iterable[Record], *changes: RecordChange) -> Path:
    """Writes one .mcap file."""
    for change in changes:
        records = filter(None, map(change, records))
    with open_mcap(path) as bag:
        for record in records:
            bag.write(*record)
    return path


def without(*endings: str) -> RecordChange:
    """Leaves out the topics that end in one of `endings`."""
    return lambda record: None if record.topic.endswith(endings) else record


def _odometry(drive: SimulatedDrive) -> Iterator[Record]:
    for time in np.arange(0, drive.route.seconds, TICK).tolist():
        link = transform(drive.start + time, "odom", "base_link", drive.odometry(time))
        yield Record(f"{_ROBOT}/tf", TF, drive.start + time, {"transforms": [link]})


def _fixes(drive: SimulatedDrive) -> Iterator[Record]:
    gnss, rng = drive.gnss, np.random.default_rng(drive.seed + 1)
    times = np.arange(0.05, drive.route.seconds, 1 / gnss.rate)
    for time in times[(times < gnss.gap[0]) | (times > gnss.gap[1])].tolist():
        antenna = transform_points(drive.pose(time), np.array(gnss.antenna))
        ((longitude, latitude),) = gnss.degrees([antenna + rng.normal(0, gnss.deviation, 3)])
        fix = {
            "header": header(drive.start + time, _ANTENNA_FRAME),
            "status": {"status": 2, "service": 1},
            "latitude": latitude,
            "longitude": longitude,
            "position_covariance": gnss.deviation**2 * np.eye(3),
            "position_covariance_type": 2,
        }
        yield Record(f"{_ROBOT}/sensors/gps_0/fix", FIX, drive.start + time, fix)


def _frame(
    drive: SimulatedDrive, frame: SimulatedFrame, image: RgbImage, jpeg: bool
) -> Iterator[Record]:
    camera, recorded = frame.camera, drive.start + frame.time + _LATENCY
    stamped = {"header": header(frame.stamp, camera.optical_frame)}
    info: Fields = vars(camera.info) | {"roi": {}} | stamped
    yield Record(f"{_ROBOT}/sensors/{camera.name}/color/camera_info", CAMERA_INFO, recorded, info)
    topic = f"{camera.name}/image" if len(drive.cameras) > 1 else "image"
    kind, fields = (COMPRESSED_IMAGE, jpeg_image(image)) if jpeg else (IMAGE, raw_image(image))
    yield Record(f"{_ROBOT}/rumex_record/{topic}", kind, recorded, fields | stamped)
