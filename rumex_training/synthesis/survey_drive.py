"""A Husky's passes over a field, as record.launch.py would record them: frames, TF and fixes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from pyproj import Geod

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.poses import pose_from, quaternion_from, transform_points
from rumex_perception.recordings.bag.mcap_writer import Fields, header, open_mcap, transform
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE, IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, FIX, TF

ROBOT = "/a200_0000"
CAMERA_FRAME, ANTENNA_FRAME = "camera_0_color_optical_frame", "gps_0_link"
BASE_HEIGHT = 0.132
ANTENNA = np.array([-0.3, 0.2, 0.9])
_TICK = 0.02  # seconds between two poses of odometry
_TURN_RATE = 0.8  # rad/s
_FIX_RATE = 5
_CAMERA_DELAY = 0.04  # seconds from a frame's stamp until it is recorded


class Record(NamedTuple):
    topic: str
    kind: str
    seconds: float
    fields: Fields


@dataclass(frozen=True)
class SurveyDrive:
    """Back and forth along the field's x, from its origin, and each pass farther along its y."""

    passes: int = 3
    length: float = 12.0
    spacing: float = 0.8
    speed: float = 1.0
    rate: float = 6.0
    odometry_error: float = 0.03  # as a share of distances and of turns, and in radians a metre
    fix_deviation: float = 0.02
    gap: tuple[float, float] = (0, 0)  # the seconds between which there are no fixes
    bearing: float = 20.0  # of the field's x, in degrees from east towards north
    origin: tuple[float, float] = (12.15, 55.91)  # longitude and latitude
    start: float = 1_750_000_000.0
    seed: int = 0

    @cached_property
    def _commands(self) -> Floats:
        """Speed and turn rate at each tick. They take half a second to change."""
        legs = []
        for number in range(self.passes):
            if number:
                ticks = round(np.pi / _TURN_RATE / _TICK)
                turn_rate = np.pi / (ticks * _TICK)
                legs += [(turn_rate * self.spacing / 2, turn_rate * (number % 2 * 2 - 1))] * ticks
            legs += [(self.speed, 0.0)] * round(self.length / self.speed / _TICK)
        return np.column_stack([np.convolve(each, np.ones(25) / 25) for each in np.array(legs).T])

    @property
    def seconds(self) -> float:
        return (len(self._commands) - 1) * _TICK

    @cached_property
    def _true_way(self) -> Floats:
        return _integrated(*self._commands.T)

    @cached_property
    def _reckoned_way(self) -> Floats:
        speed, turn_rate = self._commands.T * (1 + self.odometry_error)
        noise = np.random.default_rng(self.seed).normal(size=(2, len(speed))) * self.odometry_error
        return _integrated(
            speed * (1 + noise[0]), turn_rate + speed * (self.odometry_error + noise[1])
        )

    def pose(self, time: float) -> Floats:
        """The true one of base_link, in the field's frame."""
        return _pose_at(self._true_way, time)

    def odometry(self, time: float) -> Floats:
        return _pose_at(self._reckoned_way, time)

    def degrees(self, places: Floats) -> Floats:
        """Longitudes and latitudes of N places in the field's frame."""
        x, y = np.asarray(places, float)[:, :2].T
        azimuths = 90 - self.bearing - np.degrees(np.arctan2(y, x))
        longitudes, latitudes = ([part] * len(x) for part in self.origin)
        metres, earth = np.hypot(x, y).tolist(), Geod(ellps="WGS84")
        return np.column_stack(earth.fwd(longitudes, latitudes, azimuths.tolist(), metres)[:2])

    def records(
        self, picture: Callable[[float], RgbImage], info: Fields, mount: Floats, jpeg: bool = False
    ) -> Iterator[Record]:
        """In the order recorded. `picture` gives the camera's view at a time since the start."""
        antenna = pose_from(ANTENNA.tolist(), (0, 0, 0, 1))
        fixed = [(CAMERA_FRAME, mount), (ANTENNA_FRAME, antenna)]
        static = [transform(self.start, "base_link", *link) for link in fixed]
        yield Record(f"{ROBOT}/tf_static", TF, self.start, {"transforms": static})
        streams = self._transforms(), self._fixes(), self._frames(picture, info, jpeg)
        yield from heapq.merge(*streams, key=lambda record: record.seconds)

    def _transforms(self) -> Iterator[Record]:
        for time in np.arange(0, self.seconds, _TICK):
            link = transform(self.start + time, "odom", "base_link", self.odometry(time))
            yield Record(f"{ROBOT}/tf", TF, self.start + time, {"transforms": [link]})

    def _fixes(self) -> Iterator[Record]:
        rng = np.random.default_rng(self.seed + 1)
        times = np.arange(0.05, self.seconds, 1 / _FIX_RATE)
        times = times[(times < self.gap[0]) | (times > self.gap[1])]
        places = np.array([transform_points(self.pose(time), ANTENNA) for time in times])
        places = places.reshape(-1, 3) + rng.normal(0, self.fix_deviation, (len(times), 3))
        for time, (longitude, latitude) in zip(times, self.degrees(places), strict=True):
            fix = {
                "header": header(self.start + time, ANTENNA_FRAME),
                "status": {"status": 2, "service": 1},
                "latitude": latitude,
                "longitude": longitude,
                "position_covariance": self.fix_deviation**2 * np.eye(3),
                "position_covariance_type": 2,
            }
            yield Record(f"{ROBOT}/sensors/gps_0/fix", FIX, self.start + time, fix)

    def _frames(
        self, picture: Callable[[float], RgbImage], info: Fields, jpeg: bool
    ) -> Iterator[Record]:
        for time in np.arange(0.1, self.seconds - 0.1, 1 / self.rate):
            stamped = {"header": header(self.start + time, CAMERA_FRAME)}
            recorded, image = self.start + time + _CAMERA_DELAY, picture(time)
            topic = f"{ROBOT}/sensors/camera_0/color/camera_info"
            yield Record(topic, CAMERA_INFO, recorded, info | stamped)
            kind, fields = (COMPRESSED_IMAGE, _jpeg(image)) if jpeg else (IMAGE, _raw(image))
            yield Record(f"{ROBOT}/rumex_record/image", kind, recorded, fields | stamped)


def write_records(path: Path, records: Iterable[Record]) -> Path:
    with open_mcap(path) as bag:
        for record in records:
            bag.write(*record)
    return path


def _integrated(speed: Floats, turn_rate: Floats) -> Floats:
    """x, y and heading at each tick."""
    heading = _TICK * turn_rate.cumsum()
    place = (_TICK * speed * np.exp(1j * (heading - _TICK * turn_rate / 2))).cumsum()
    return np.column_stack([place.real, place.imag, heading])


def _pose_at(way: Floats, time: float) -> Floats:
    tick = min(max(time / _TICK, 0), len(way) - 1.000001)
    before, after = way[int(tick)], way[int(tick) + 1]
    x, y, heading = before + tick % 1 * (after - before)
    return pose_from((x, y, BASE_HEIGHT), quaternion_from(0, 0, heading))


def _raw(image: RgbImage) -> Fields:
    height, width = image.shape[:2]
    return {"height": height, "width": width, "encoding": "rgb8", "step": 3 * width, "data": image}


def _jpeg(image: RgbImage) -> Fields:
    _, data = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    return {"format": "rgb8; jpeg compressed bgr8", "data": data}
