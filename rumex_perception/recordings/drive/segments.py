"""Divides bags into segments, and reads each one's TF, calibrations, fixes and IMUs.

A segment is a stretch of recording without a break. The files of a split bag are one segment,
however they were named on the command line. A bag whose clock was set back is two.
"""

from __future__ import annotations

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from rumex_perception.arrays import Size, size_of
from rumex_perception.imaging.headers import frame_of, seconds_of
from rumex_perception.imaging.messages import BadImage, decode_color, is_depth
from rumex_perception.recordings.bag.messages import image_fields, image_type
from rumex_perception.recordings.bag.reader import Bag
from rumex_perception.recordings.bag.robot_messages import (
    CAMERA_INFO,
    FIX,
    IMU,
    TF,
    fields_of,
    type_of,
)
from rumex_perception.recordings.bag.storage import Damaged, Message
from rumex_perception.recordings.drive.imus import Imu
from rumex_perception.recordings.drive.receivers import Receiver
from rumex_perception.recordings.drive.transforms import Link, add_transforms

_CLOCK_SET_BACK = 1 * 10**9  # nanoseconds; a smaller step back is only messages out of order
_LONGEST_SPLIT = 2 * 10**9  # nanoseconds between two files of one recording
_PART_NAME = re.compile(r"(.*)_\d+(\.\w+)+")  # as rosbag2 numbers the files of a split bag
_TRIES = 10  # messages of an image topic that are tried, to find one that can be read


class ImageTopic(NamedTuple):
    """What the first readable message of an image topic tells about it."""

    frame: str
    is_depth: bool
    size: Size | None  # known only for the colour topics in use


class MessageRange(NamedTuple):
    bag: Bag
    start: int = 0
    stop: int | None = None


@dataclass(eq=False)
class Segment:
    source: str
    color_topics: list[str]  # one for each camera
    ranges: list[MessageRange]
    message_counts: Counter[str] = field(default_factory=Counter)  # by image topic
    # By topic, then by child frame.
    links: dict[str, dict[str, Link]] = field(default_factory=lambda: defaultdict(dict))
    receivers: dict[str, Receiver] = field(default_factory=lambda: defaultdict(Receiver))
    imus: dict[str, Imu] = field(default_factory=lambda: defaultdict(Imu))
    # Seconds from each moving transform's stamp until it was recorded.
    tf_lags: array[float] = field(default_factory=lambda: array("d"))
    calibrations: dict[str, Any] = field(default_factory=dict)  # each topic's first CameraInfo
    images: dict[str, ImageTopic] = field(default_factory=dict)
    _tries: Counter[str] = field(default_factory=Counter)

    def messages(self) -> Iterator[Message]:
        for bag, start, stop in self.ranges:
            yield from islice(_messages(bag), start, stop)

    def add(self, message: Message) -> None:
        name, kind = message.topic.name, type_of(message.topic)
        received = message.time / 1e9
        if image_type(message.topic):
            self.message_counts[name] += 1
            if name not in self.images and self._tries[name] < _TRIES:
                self._tries[name] += 1
                self._inspect_image(message)
        elif kind == TF and (fields := fields_of(message)):
            add_transforms(self.links[name], fields, static := name.endswith("tf_static"))
            if fields.transforms and not static:
                self.tf_lags.append(received - seconds_of(fields.transforms[0].header))
        elif kind == FIX and (fields := fields_of(message)):
            self.receivers[name].add(fields, received)
        elif kind == IMU and self.imus[name].is_due(received) and (fields := fields_of(message)):
            self.imus[name].add(fields, received)
        elif (
            kind == CAMERA_INFO and name not in self.calibrations and (fields := fields_of(message))
        ):
            self.calibrations[name] = fields

    def continue_in(self, bag: Bag, color_topics: Sequence[str]) -> None:
        self.ranges.append(MessageRange(bag))
        for topic in color_topics:
            if topic not in self.color_topics:  # a camera that starts late is inspected afresh
                self.color_topics.append(topic)
                self.images.pop(topic, None)
                del self._tries[topic]

    def split_at(self, number: int) -> Segment:
        """Ends this segment before message `number` of its last bag, and returns the next one.

        The next one inherits the calibrations and the static TF, which may be published only once.
        """
        last = self.ranges[-1] = self.ranges[-1]._replace(stop=number)
        rest = Segment(self.source, list(self.color_topics), [MessageRange(last.bag, number)])
        rest.calibrations = dict(self.calibrations)
        rest.inherit_static_tf(self)
        return rest

    def inherit_static_tf(self, earlier: Segment) -> None:
        for topic, links in earlier.links.items():
            self.links[topic] = {child: link for child, link in links.items() if link.static}

    def _inspect_image(self, message: Message) -> None:
        name = message.topic.name
        with suppress(BadImage):
            fields = image_fields(message)
            size = size_of(decode_color(fields)) if name in self.color_topics else None
            self.images[name] = ImageTopic(
                frame_of(fields.header), size is None and is_depth(fields), size
            )


def read_segments(recordings: Sequence[Sequence[Bag]]) -> list[Segment]:
    """In the order recorded. A recording has a Bag for each camera, and is read only once."""
    segments: list[Segment] = []
    last_start = last_frame = 0
    timed = [(_first_frame_time(cameras), cameras) for cameras in recordings]
    for start, cameras in sorted(timed, key=lambda each: each[0]):
        bag, topics = cameras[0], [camera.topic for camera in cameras]
        follows = start > last_start and -_CLOCK_SET_BACK < start - last_frame < _LONGEST_SPLIT
        if segments and follows and set(topics) & set(segments[-1].color_topics):
            segments[-1].continue_in(bag, topics)
        else:
            segments.append(Segment(bag.source, topics, [MessageRange(bag)]))
            if len(segments) > 1 and _are_parts_of_one_bag(segments[-2].source, bag.source):
                segments[-1].inherit_static_tf(segments[-2])
        last_start = last_frame = start
        for number, message in enumerate(_messages(bag)):
            if message.topic.name in topics:
                if message.time < last_frame - _CLOCK_SET_BACK:
                    segments.append(segments[-1].split_at(number))
                last_frame = message.time
            segments[-1].add(message)
    return segments


def _are_parts_of_one_bag(earlier: str, later: str) -> bool:
    first, second = _PART_NAME.fullmatch(earlier), _PART_NAME.fullmatch(later)
    return bool(first and second and first[1] == second[1])


def _first_frame_time(cameras: Sequence[Bag]) -> int:
    topics = {camera.topic for camera in cameras}
    return next(each.time for each in _messages(cameras[0]) if each.topic.name in topics)


def _messages(bag: Bag) -> Iterator[Message]:
    for storage in bag.storages:
        with suppress(Damaged):  # reported when the bag was opened
            yield from storage.messages()
