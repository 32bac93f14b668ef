"""Opens a bag, which may be split into several files, and gives the frames of its cameras."""

from __future__ import annotations

import heapq
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import tee
from pathlib import Path

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.messages import decode_reduced
from rumex_perception.imaging.photos import BadImage, Reduced, Reduction, unreduced
from rumex_perception.recordings.bag import mcap_records, ros1_records, sqlite_storage
from rumex_perception.recordings.bag.cameras import choose_topics
from rumex_perception.recordings.bag.compression import unpack, unpacked_start
from rumex_perception.recordings.bag.messages import header_stamp, image_fields, image_type
from rumex_perception.recordings.bag.metadata import missing_parts
from rumex_perception.recordings.bag.signatures import (
    MAGIC_BYTES,
    MCAP_MAGIC,
    ROS1_MAGIC,
    SQLITE_MAGIC,
    ZSTD_MAGIC,
    first_bytes,
)
from rumex_perception.recordings.bag.storage import BagFile, Damaged, Message, Storage
from rumex_perception.recordings.bag.topics import TopicSummary
from rumex_perception.recordings.frames import Frame, NoImages
from rumex_perception.recordings.topic_choice import TopicChoice

logger = logging.getLogger(__name__)

_READERS: dict[bytes, Callable[[BagFile], Storage]] = {
    MCAP_MAGIC: mcap_records.open_mcap,
    ROS1_MAGIC: ros1_records.open_ros1,
    SQLITE_MAGIC: sqlite_storage.SqliteStorage,
}


@dataclass(frozen=True)
class Bag:
    """One colour topic of a recording. The cameras of one recording share its `storages`."""

    source: str
    storages: Sequence[Storage]
    topic: str
    frame_count: int
    seconds: float
    camera: str = ""  # the topic again, if several topics of the recording are read

    @classmethod
    def open(
        cls, location: Path, files: Sequence[Path], source: str, choice: TopicChoice
    ) -> list[Bag]:
        """One for each chosen topic. The files are scanned, since metadata.yaml may be wrong."""
        topics: dict[str, TopicSummary] = {}
        storages: list[Storage] = []
        losses = [loss for path in files for loss in _scan(path, storages, topics)]
        losses += missing_parts(location, files, sum(t.count for t in topics.values()))
        try:
            chosen = choose_topics(str(location), topics.values(), choice)
        except NoImages as error:
            if losses and not topics:
                raise NoImages(" ".join([*losses, "Copy the bag again, if you can."])) from None
            raise NoImages(" ".join([*losses, str(error)])) from None
        for loss in losses:
            logger.warning(loss)
        return [
            cls(source, storages, t.name, t.count, t.seconds, t.name if len(chosen) > 1 else "")
            for t in chosen
        ]

    def frames(self) -> Iterator[Frame]:
        return self.interleaved([self])

    @staticmethod
    def interleaved(cameras: Sequence[Bag]) -> Iterator[Frame]:
        """The frames of one recording's cameras in order of time, from one pass over its files."""
        messages = _image_messages(cameras[0].storages, {camera.topic for camera in cameras})
        streams = map(Bag._own_frames, cameras, tee(messages, len(cameras)))
        return heapq.merge(*streams, key=lambda frame: frame.recorded)

    def _own_frames(self, messages: Iterable[Message]) -> Iterator[Frame]:
        recorded = previous = 0
        for number, message in enumerate(m for m in messages if m.topic.name == self.topic):
            recorded += max(message.time - previous, 0)  # the clock may have been set back
            previous = message.time
            yield Frame(
                self.source,
                number,
                image=partial(self._image, message, number),
                read_stamp=partial(header_stamp, message),
                read_reduced=partial(self._reduced, message, number),
                camera=self.camera,
                recorded=recorded,
            )

    def _image(self, message: Message, number: int) -> RgbImage:
        return self._reduced(message, number, unreduced).image

    def _reduced(self, message: Message, number: int, reduction: Reduction) -> Reduced:
        try:
            return decode_reduced(image_fields(message), reduction)
        except BadImage as error:
            raise BadImage(f"{self.source}, frame {number} of {self.topic}: {error}") from error


def _image_messages(storages: Sequence[Storage], topics: Collection[str]) -> Iterator[Message]:
    for storage in storages:
        with suppress(Damaged):  # reported when the bag was opened
            for message in storage.messages():
                if message.topic.name in topics and image_type(message.topic):
                    yield message


def _scan(path: Path, storages: list[Storage], topics: dict[str, TopicSummary]) -> Iterator[str]:
    """Adds the file to `storages` and its messages to `topics`. Yields warnings of damage."""
    count = first = last = 0
    try:
        storages.append(_open_storage(path))
        for message in storages[-1].messages():
            if message.topic.name not in topics:
                topics[message.topic.name] = TopicSummary.starting_with(message)
            topics[message.topic.name].add(message)
            first, last = first if count else message.time, message.time
            count += 1
    except Damaged as error:
        kept = (
            f"{count} messages over {(last - first) / 1e9:.1f} s were recovered; the rest is lost"
        )
        yield f"{path} {error}: {kept if count else 'nothing could be read from it'}."


def _open_storage(path: Path) -> Storage:
    start = first_bytes(path)
    if packed := start.startswith(ZSTD_MAGIC):
        start = unpacked_start(path, MAGIC_BYTES)
    for magic, reader in _READERS.items():
        if start.startswith(magic):
            return reader(unpack(path) if packed else BagFile(path))
    raise Damaged("is not an MCAP file, a rosbag2 database or a ROS 1 bag" if start else "is empty")
