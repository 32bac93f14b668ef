"""What each topic of a bag holds, judged by decoding a few of its pictures."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from rumex_perception.imaging.messages import BadImage, decode_color, encoding_of, is_depth
from rumex_perception.recordings.bag.messages import image_fields, image_type
from rumex_perception.recordings.bag.storage import Message, Topic

_GREY_ENCODINGS = ("mono8", "8UC1")
_OTHER_PICTURE_TYPES = re.compile(r"video|ffmpeg|theora|h26[45]|/(raw|compressed)image$", re.I)
_FIRST_SAMPLES = 10


class Content(Enum):
    COLOR = "colour"
    GREY = "grey"
    DEPTH = "depth"
    UNREADABLE = "unreadable"
    OTHER = "no pictures"


@dataclass
class TopicSummary:
    topic: Topic
    first_time: int
    content: Content
    last_time: int = 0
    count: int = 0
    encoding: str | None = None
    frame_id: str = ""
    classified: bool = False  # `content` is certain, so no more messages are decoded

    @classmethod
    def starting_with(cls, message: Message) -> TopicSummary:
        topic = message.topic
        has_pictures = image_type(topic) or _OTHER_PICTURE_TYPES.search(topic.type)
        return cls(topic, message.time, Content.UNREADABLE if has_pictures else Content.OTHER)

    @property
    def name(self) -> str:
        return self.topic.name

    @property
    def seconds(self) -> float:
        return max(self.last_time - self.first_time, 0) / 1e9

    @property
    def is_image(self) -> bool:
        return image_type(self.topic) is not None

    def add(self, message: Message) -> None:
        self.count += 1
        self.last_time = message.time
        # Frames 16, 32, 64 and so on are sampled too, since a camera may start covered or faulty.
        sampled = self.count <= _FIRST_SAMPLES or self.count.bit_count() == 1
        if not self.classified and sampled and image_type(message.topic):
            self._classify(message)

    def _classify(self, message: Message) -> None:
        try:
            fields = image_fields(message)
            self.encoding, self.frame_id = encoding_of(fields), fields.header.frame_id.lstrip("/")
            if is_depth(fields):
                self.content, self.classified = Content.DEPTH, True
                return
            image = decode_color(fields)
        except BadImage:
            return
        if self.encoding in _GREY_ENCODINGS:
            self.content, self.classified = Content.GREY, True
        elif (image != image[..., :1]).any():
            self.content, self.classified = Content.COLOR, True
        elif np.ptp(image):
            self.content = Content.GREY
        elif self.content is Content.UNREADABLE:  # a camera's first frames may be blank
            self.content = Content.COLOR

    def __str__(self) -> str:
        form = self.encoding or self.topic.type
        content = "" if self.content is Content.COLOR else f", {self.content.value}"
        return f"{self.name} ({form}{content}; frames: {self.count})"


def listing(topics: Iterable[TopicSummary]) -> str:
    """An indented line for each topic, to end a message with."""
    return "".join(f"\n  {line}" for line in sorted(map(str, topics)))
