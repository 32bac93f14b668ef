"""Cuts bags into runs, and reads all but the pictures of each: TF, calibration and fixes.

A run is a stretch of recording without a break. The parts of a split bag are one run, however
they were named on the command line; a bag whose clock was set back is two.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rumex_perception.imaging.headers import frame_of
from rumex_perception.imaging.messages import BadImage, decode_color, is_depth
from rumex_perception.recordings.bag.messages import image_fields, image_type
from rumex_perception.recordings.bag.reader import Bag
from rumex_perception.recordings.bag.robot_messages import (
    CAMERA_INFO,
    FIX,
    TF,
    fields_of,
    type_of,
)
from rumex_perception.recordings.bag.storage import Damaged, Message
from rumex_perception.survey.gnss import Receiver
from rumex_perception.survey.transforms import Link, add_transforms

_SET_BACK, _SEAM = 1 * 10**9, 2 * 10**9  # nanoseconds: within a bag, and from one to the next
_TRIES = 10  # messages of a topic, to find one that can be read


@dataclass(frozen=True)
class Stream:
    """What a topic of pictures shows."""

    frame: str
    size: tuple[int, int] | None  # None for depth


@dataclass(eq=False)
class Run:
    source: str
    color_topic: str
    parts: list[tuple[Bag, int, int | None]]  # each bag, and the range of its messages
    frame_count: int = 0
    links: dict[str, dict[str, Link]] = field(default_factory=lambda: defaultdict(dict))  # by topic
    receivers: dict[str, Receiver] = field(default_factory=lambda: defaultdict(Receiver))
    calibrations: dict[str, Any] = field(default_factory=dict)
    streams: dict[str, Stream] = field(default_factory=dict)
    _tried: Counter[str] = field(default_factory=Counter)

    def messages(self) -> Iterator[Message]:
        for bag, start, stop in self.parts:
            yield from islice(_messages(bag), start, stop)

    def note(self, message: Message) -> None:
        name, kind = message.topic.name, type_of(message.topic)
        self.frame_count += name == self.color_topic
        if image_type(message.topic):
            if name not in self.streams and self._tried[name] < _TRIES:
                self._tried[name] += 1
                self._look_at(message)
        elif kind == TF and (fields := fields_of(message)):
            add_transforms(self.links[name], fields, static=name.endswith("tf_static"))
        elif kind == FIX and (fields := fields_of(message)):
            self.receivers[name].add(fields)
        elif (
            kind == CAMERA_INFO and name not in self.calibrations and (fields := fields_of(message))
        ):
            self.calibrations[name] = fields

    def after_time_went_back(self, bag: Bag, start: int) -> Run:
        """The next run, which keeps what is published only once."""
        self.parts[-1] = (*self.parts[-1][:2], start)
        run = Run(self.source, self.color_topic, [(bag, start, None)])
        run.calibrations = dict(self.calibrations)
        for topic, links in self.links.items():
            run.links[topic] = {child: link for child, link in links.items() if link.static}
        return run

    def _look_at(self, message: Message) -> None:
        with suppress(BadImage):
            fields = image_fields(message)
            if message.topic.name == self.color_topic:
                height, width = decode_color(fields).shape[:2]
                self.streams[message.topic.name] = Stream(frame_of(fields.header), (width, height))
            elif is_depth(fields):
                self.streams[message.topic.name] = Stream(frame_of(fields.header), None)


def read_runs(bags: Sequence[Bag]) -> list[Run]:
    """In the order in which they were recorded."""
    runs: list[Run] = []
    last = 0
    for bag in sorted(bags, key=_start_of):
        if runs and runs[-1].color_topic == bag.topic and 0 < _start_of(bag) - last < _SEAM:
            runs[-1].parts.append((bag, 0, None))
        else:
            runs.append(Run(bag.source, bag.topic, [(bag, 0, None)]))
        last = 0
        for number, message in enumerate(_messages(bag)):
            if message.topic.name == bag.topic:
                if message.time < last - _SET_BACK:
                    runs.append(runs[-1].after_time_went_back(bag, number))
                last = message.time
            runs[-1].note(message)
    return runs


def _start_of(bag: Bag) -> int:
    return next(message.time for message in _messages(bag) if message.topic.name == bag.topic)


def _messages(bag: Bag) -> Iterator[Message]:
    for storage in bag.storages:
        with suppress(Damaged):  # reported when the bag was opened
            yield from storage.messages()
