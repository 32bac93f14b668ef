"""The types and limits that the readers of all bag formats share."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

from rumex_perception.scratch import scratch_folder

MAX_CHUNK_BYTES = 512 * 10**6  # the limit for an unpacked chunk or message
_MAX_RECORD_BYTES = 64 * 10**6  # the limit for an index or a topic's description


class Topic(NamedTuple):
    name: str
    type: str  # such as sensor_msgs/msg/Image
    serialization: str  # cdr or ros1


class Message(NamedTuple):
    topic: Topic
    time: int  # when it was recorded, in nanoseconds
    read: Callable[[], bytes | memoryview]  # raises Damaged


class Damaged(Exception):
    """All or part of a file can't be read. The text follows the file's name: "is empty"."""


def read_record(stream: BinaryIO, size: int) -> bytes:
    if size > _MAX_RECORD_BYTES:
        raise Damaged(f"has a damaged record, which claims {size} bytes")
    return stream.read(size)


class Storage(Protocol):
    def messages(self) -> Iterator[Message]:
        """Yields the messages in file order, then raises Damaged if any may have been lost."""


class BagFile:
    """The file to read: the user's own, which is never changed, or a temporary copy of it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def temporary(cls, name: str) -> BagFile:
        """A path in a scratch folder, which is removed once no frame refers to the file."""
        stack = ExitStack()
        file = cls(stack.enter_context(scratch_folder()) / name)
        weakref.finalize(file, stack.close)
        return file
