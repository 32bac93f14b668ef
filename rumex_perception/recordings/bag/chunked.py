"""Lists the messages of an MCAP file or a ROS 1 bag, whether it is complete or truncated.

Both formats are a sequence of chunks, each followed by an index of its messages, and end in a
summary. The summary is never used, because a power loss leaves the file without one. Reading only
the indexes also skips the chunks, which are nearly all of the file; the readers of the mcap and
rosbags libraries would load every message.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO
from typing import BinaryIO, NamedTuple

from rumex_perception.parallel import MOST_WORKERS
from rumex_perception.recordings.bag.compression import decompress
from rumex_perception.recordings.bag.storage import (
    MAX_CHUNK_BYTES,
    BagFile,
    Damaged,
    Message,
    Topic,
)


class Channel(NamedTuple):
    id: int
    topic: Topic


class Payload(NamedTuple):
    channel: int
    time: int
    start: int
    size: int


class Chunk(NamedTuple):
    start: int
    size: int
    compression: str = ""
    checksum: int = 0  # 0 if the file gives none
    unpacked_size: int = 0  # 0 if the file gives none


class Index(NamedTuple):
    channel: int
    entries: list[tuple[int, int]]  # each message's time, and its record's offset in the chunk


Record = Channel | Payload | Chunk | Index
# A parser reads records from the stream's position up to the given offset.
Parser = Callable[[BinaryIO, int], Iterator[Record]]
TRUNCATED = "is cut short"
_PARSE_ERRORS = (Damaged, struct.error, KeyError, ValueError)


@dataclass(frozen=True, eq=False)
class ChunkedStorage:
    file: BagFile
    whole_file: Parser  # raises Damaged unless the file ends properly
    inside_chunk: Parser

    def messages(self) -> Iterator[Message]:
        topics: dict[int, Topic] = {}
        faults: list[str] = []
        for record, indexes in self._records_with_indexes(faults):
            try:
                if isinstance(record, Channel):
                    topics[record.id] = record.topic
                elif isinstance(record, Payload):
                    read = partial(_content, self.file, Chunk(record.start, record.size))
                    yield Message(topics[record.channel], record.time, read)
                elif isinstance(record, Chunk):
                    yield from self._chunk_messages(record, indexes, topics)
            except _PARSE_ERRORS as error:
                faults.append(_explain(error))
        if faults:
            raise Damaged(faults[0])

    def _records_with_indexes(self, faults: list[str]) -> Iterator[tuple[Record, list[Index]]]:
        pending: Record | None = None
        indexes: list[Index] = []
        with self.file.path.open("rb") as stream:
            try:
                for record in self.whole_file(stream, self.file.path.stat().st_size):
                    if isinstance(record, Index):
                        indexes.append(record)
                        continue
                    if pending:
                        yield pending, indexes
                    pending, indexes = record, []
            except _PARSE_ERRORS as error:
                faults.append(_explain(error))
                indexes = []  # the last chunk's indexes may be incomplete, so it is parsed instead
        if pending:
            yield pending, indexes

    def _chunk_messages(
        self, chunk: Chunk, indexes: list[Index], topics: dict[int, Topic]
    ) -> Iterator[Message]:
        indexes = [index for index in indexes if index.entries]
        if indexes and all(index.channel in topics for index in indexes):
            listed = [(at, time, index.channel) for index in indexes for time, at in index.entries]
            for offset, time, channel in sorted(listed):
                yield Message(topics[channel], time, partial(self._read_at, chunk, offset))
            return
        content = _content(self.file, chunk)
        for record in self.inside_chunk(BytesIO(content), len(content)):
            if isinstance(record, Channel):
                topics[record.id] = record.topic
            elif isinstance(record, Payload):
                yield Message(
                    topics[record.channel], record.time, partial(self._read, chunk, record)
                )

    def _read_at(self, chunk: Chunk, offset: int) -> memoryview:
        content = _content(self.file, chunk)
        stream = BytesIO(content)
        try:
            stream.seek(offset)
            records = self.inside_chunk(stream, len(content))
            return self._read(chunk, next(r for r in records if isinstance(r, Payload)))
        except (*_PARSE_ERRORS, StopIteration, OverflowError):
            raise Damaged("has no message where its index says") from None

    def _read(self, chunk: Chunk, payload: Payload) -> memoryview:
        return memoryview(_content(self.file, chunk))[payload.start : payload.start + payload.size]


@lru_cache(maxsize=MOST_WORKERS)  # several small frames may lie in one chunk
def _content(file: BagFile, chunk: Chunk) -> bytes:
    if max(chunk.size, chunk.unpacked_size) > MAX_CHUNK_BYTES:
        raise Damaged(f"has a chunk of over {MAX_CHUNK_BYTES // 10**6} MB")
    with file.path.open("rb") as stream:
        stream.seek(chunk.start)
        content = decompress(stream.read(chunk.size), chunk.compression, chunk.unpacked_size)
    if chunk.checksum and zlib.crc32(content) != chunk.checksum:
        raise Damaged("has a chunk that fails its checksum")
    return content


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, Damaged) else "has a damaged record"
