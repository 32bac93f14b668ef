"""Parses the records of a ROS 1 bag (format 2.0), which the RealSense SDK also writes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import BinaryIO

from rumex_perception.recordings.bag.chunked import (
    TRUNCATED,
    Channel,
    Chunk,
    ChunkedStorage,
    Index,
    Payload,
    Record,
)
from rumex_perception.recordings.bag.signatures import ROS1_MAGIC
from rumex_perception.recordings.bag.storage import BagFile, Damaged, Topic, read_record

_MESSAGE, _INDEX, _CHUNK, _CONNECTION = b"\x02", b"\x04", b"\x05", b"\x07"
_LONGEST_HEADER = 2**20


def open_ros1(file: BagFile) -> ChunkedStorage:
    return ChunkedStorage(file, _whole_file, _records)


def _whole_file(stream: BinaryIO, end: int) -> Iterator[Record]:
    stream.seek(len(ROS1_MAGIC))
    header, size = _record_start(stream, end)
    if header.get("encryptor", b"").removesuffix(b"rosbag/NoEncryptor"):
        raise Damaged("is encrypted (`rosbag decrypt` undoes that)")
    stream.seek(size, 1)
    summary = _number(header["index_pos"])  # 0 until the bag is closed
    yield from _records(stream, min(summary or end, end))
    if not 0 < summary <= end:
        raise Damaged(TRUNCATED)


def _records(stream: BinaryIO, end: int) -> Iterator[Record]:
    while stream.tell() < end:
        header, size = _record_start(stream, end)
        kind, start = header["op"], stream.tell()
        if kind == _CHUNK:
            # An unfinished chunk states size 0. If it is uncompressed, its records simply follow.
            compression = header["compression"].decode()
            size = end - start if size == 0 and compression != "none" else size
            yield Chunk(start, min(size, end - start), compression, 0, _number(header["size"]))
        if start + size > end:
            raise Damaged(TRUNCATED)
        if kind == _MESSAGE:
            time = _nanoseconds(*struct.unpack("<II", header["time"]))
            yield Payload(_number(header["conn"]), time, start, size)
        elif kind == _INDEX:
            rows = struct.iter_unpack("<III", read_record(stream, size))
            yield Index(_number(header["conn"]), [(_nanoseconds(s, n), at) for s, n, at in rows])
        elif kind == _CONNECTION:
            message_type = _fields(read_record(stream, size))["type"].decode()
            topic = Topic(header["topic"].decode(), message_type, "ros1")
            yield Channel(_number(header["conn"]), topic)
        stream.seek(start + size)


def _record_start(stream: BinaryIO, end: int) -> tuple[dict[str, bytes], int]:
    """A record's header, and the size of the data that follows."""
    length = _number(stream.read(4))
    if not 0 < length <= min(end - stream.tell() - 4, _LONGEST_HEADER):
        raise Damaged(TRUNCATED)
    return _fields(stream.read(length)), _number(stream.read(4))


def _fields(data: bytes) -> dict[str, bytes]:
    fields, position = {}, 0
    while position < len(data):
        start = position + 4
        position = start + _number(data[position:start])
        name, _, value = data[start:position].partition(b"=")
        fields[name.decode()] = value
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _nanoseconds(seconds: int, nanoseconds: int) -> int:
    return seconds * 10**9 + nanoseconds
