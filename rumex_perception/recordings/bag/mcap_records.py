"""Parses the records of an MCAP file (mcap.dev/spec), skipping over chunks and message data."""

from __future__ import annotations

import struct
from collections.abc import Generator, Iterator
from io import BytesIO
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from rumex_perception.recordings.bag.chunked import (
    TRUNCATED,
    Channel,
    Chunk,
    ChunkedStorage,
    Index,
    Payload,
    Record,
)
from rumex_perception.recordings.bag.signatures import MCAP_MAGIC
from rumex_perception.recordings.bag.storage import BagFile, Damaged, Topic, read_record

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK = struct.Struct("<16xQII")  # unpacked size, checksum, length of the compression's name


def open_mcap(file: BagFile) -> ChunkedStorage:
    parser = _Parser()
    return ChunkedStorage(file, parser.whole_file, parser.records)


class _Parser:
    def __init__(self) -> None:
        self._types: dict[int, str] = {}

    def whole_file(self, stream: BinaryIO, end: int) -> Iterator[Record]:
        stream.seek(len(MCAP_MAGIC))
        if not (yield from self.records(stream, end)):
            raise Damaged(TRUNCATED)

    def records(self, stream: BinaryIO, end: int) -> Generator[Record, None, bool]:
        """Yields the records, and returns whether a Data End or Footer record was reached."""
        while stream.tell() + _RECORD.size <= end:
            opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
            record_end = stream.tell() + length
            if opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return True
            if opcode == Opcode.CHUNK:
                yield _chunk(stream, record_end, end)
            if opcode == 0 or record_end > end:  # after a power loss, a file may end in zeros
                raise Damaged(TRUNCATED)
            try:
                yield from self._record(opcode, stream, record_end)
            except McapError:
                raise Damaged("has a damaged record") from None
            stream.seek(record_end)
        if stream.tell() != end:
            raise Damaged(TRUNCATED)
        return False

    def _record(self, opcode: int, stream: BinaryIO, record_end: int) -> Iterator[Record]:
        if opcode == Opcode.MESSAGE:
            channel_id, time = _MESSAGE.unpack(stream.read(_MESSAGE.size))
            yield Payload(channel_id, time, stream.tell(), max(record_end - stream.tell(), 0))
        elif opcode == Opcode.MESSAGE_INDEX:
            index = records.MessageIndex.read(_fields(stream, record_end))
            yield Index(index.channel_id, index.records)
        elif opcode == Opcode.SCHEMA:
            schema = records.Schema.read(_fields(stream, record_end))
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(_fields(stream, record_end))
            message_type = self._types.get(channel.schema_id, "")
            yield Channel(channel.id, Topic(channel.topic, message_type, channel.message_encoding))


def _fields(stream: BinaryIO, record_end: int) -> ReadDataStream:
    """A stream of this record only, so that a damaged length in it can't allocate gigabytes."""
    return ReadDataStream(BytesIO(read_record(stream, record_end - stream.tell())))


def _chunk(stream: BinaryIO, record_end: int, end: int) -> Chunk:
    """Reads a chunk's header. For a truncated chunk, the result covers the part that exists."""
    unpacked_size, checksum, name_length = _CHUNK.unpack(stream.read(_CHUNK.size))
    compression = stream.read(min(name_length, 64)).decode()
    start = stream.tell() + 8
    size = max(min(record_end, end) - start, 0)
    return Chunk(start, size, compression, checksum if record_end <= end else 0, unpacked_size)
