"""A drive as record.launch.py records it on a Husky: frames, calibration, TF, fixes, IMU."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rumex_perception.arrays import RgbImage
from rumex_perception.poses import level_pose, pose_from, transform_points
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE, IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, FIX, IMU, TF
from rumex_perception.recordings.bag.writer import (
    Fields,
    header,
    jpeg_image,
    open_mcap,
    raw_image,
    transform,
    vector,
)
from rumex_training.synthesis.drive.frames import SimulatedFrame, frames_of
from rumex_training.synthesis.drive.route import TICK
from rumex_training.synthesis.drive.simulation import SimulatedDrive

_ROBOT, _IMU_FRAME = "/a200_0000", "imu_0_link"
_IMU_MOUNT = pose_from((0, 0, 0.1), (0.5, -0.5, -0.5, 0.5))  # on its side, as on some Huskies
_ALTITUDE = 40.0  # of the field's origin, in metres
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
    links |= {each.frame: level_pose(each.place, 0) for each in drive.gnss.antennas if each.in_tf}
    if drive.gnss.imu:
        links[_IMU_FRAME] = _IMU_MOUNT
    static = [transform(drive.start, "base_link", *link) for link in links.items()]
    yield Record(f"{_ROBOT}/tf_static", TF, drive.start, {"transforms": static})
    images = (
        record
        for frame in (frames_of(drive) if frames is None else frames)
        for record in _frame(
            drive, frame, picture(frame) if picture else frame.picture(drive), jpeg
        )
    )
    fixes = [_fixes(drive, number) for number in range(len(drive.gnss.antennas))]
    streams = _odometry(drive), *fixes, _imu(drive), images
    yield from heapq.merge(*streams, key=lambda each: each.seconds)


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


def _fixes(drive: SimulatedDrive, number: int) -> Iterator[Record]:
    gnss, rng = drive.gnss, np.random.default_rng(drive.seed + 1 + 1000 * number)
    antenna, times = gnss.antennas[number], np.arange(0.05, drive.route.seconds, 1 / gnss.rate)
    times = times[(times < gnss.gap[0]) | (times > gnss.gap[1])]
    for time, error, stated in zip(times.tolist(), *gnss.errors(times, rng), strict=True):
        place = transform_points(drive.pose(time), np.array(antenna.place)) + error
        ((longitude, latitude),) = gnss.degrees([place])
        fix = {
            "header": header(drive.start + time + gnss.stamp_error, antenna.frame),
            "status": {"status": gnss.status, "service": 1},
            "latitude": latitude,
            "longitude": longitude,
            "altitude": _ALTITUDE + gnss.level_from_field[2] @ place,
            "position_covariance": stated**2 * np.eye(3),
            "position_covariance_type": gnss.covariance_type,
        }
        yield Record(f"{_ROBOT}/{antenna.topic}", FIX, drive.start + time + gnss.latency, fix)


def _imu(drive: SimulatedDrive) -> Iterator[Record]:
    rng, tilt = np.random.default_rng(drive.seed + 2), drive.gnss.level_from_field
    for time in np.arange(
        2 * TICK, drive.route.seconds if drive.gnss.imu else 0, 2 * TICK
    ).tolist():
        before, pose, after = (drive.pose(time + step * TICK) for step in (-2, 0, 2))
        level_from_imu = tilt @ (pose @ _IMU_MOUNT)[:3, :3]
        force = tilt @ (before - 2 * pose + after)[:3, 3] / (2 * TICK) ** 2 + (0, 0, 9.81)
        fields = {
            "header": header(drive.start + time, _IMU_FRAME),
            "linear_acceleration": vector(force @ level_from_imu + rng.normal(0, 0.3, 3)),
        }
        if drive.gnss.imu == "orientation":
            noise = Rotation.from_rotvec(rng.normal(0, 0.005, 3))
            fields["orientation"] = vector((Rotation.from_matrix(level_from_imu) * noise).as_quat())
        yield Record(f"{_ROBOT}/sensors/imu_0/data", IMU, drive.start + time, fields)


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
