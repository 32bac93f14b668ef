"""Reads from an MP4, MOV, MKV or AVI file what OpenCV does not tell: colours, edits and truncation.

All these formats nest elements, each of which begins with its kind and its length.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

Container = Literal["mp4", "mkv", "avi"]  # MOV and M4V are built as MP4 is

_MP4_STARTS = (b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide")
_MP4_MEDIA = (b"moov", b"moof", b"mdat")
_MP4_TO_SAMPLE_ENTRIES = (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")
_MP4_TO_EDITS = (b"moov", b"trak", b"edts", b"elst")
_ENTRIES_OFFSET, _VISUAL_FIELDS = 8, 78  # bytes before the children of `stsd`, and of its entries
_MKV_START, _SEGMENT, _CLUSTER = map(bytes.fromhex, ("1a45dfa3", "18538067", "1f43b675"))
_MKV_TO_COLOUR = (_SEGMENT, *map(bytes.fromhex, ("1654ae6b", "ae", "e0", "55b0")))
_MKV_COLOUR_FIELDS = tuple(map(bytes.fromhex, ("55bb", "55ba", "55b1")))
_LONGEST_HEADER = 16  # bytes
_UNSPECIFIED = 2


class ColourCodes(NamedTuple):
    """As ITU-T H.273 numbers them."""

    primaries: int = _UNSPECIFIED
    transfer: int = _UNSPECIFIED
    matrix: int = _UNSPECIFIED


class _Element(NamedTuple):
    kind: bytes
    start: int  # of its content
    end: int


# An element's kind, the length of its header, and that of its content unless it is left open.
_Header = tuple[bytes, int, int | None]


def container_of(path: Path) -> Container | None:
    with path.open("rb") as file:
        start = file.read(12)
    if start[4:8] in _MP4_STARTS:
        return "mp4"
    if start[8:] == b"AVI ":
        return "avi"
    return "mkv" if start.startswith(_MKV_START) else None


def ends_early(path: Path, container: Container) -> bool:
    """Whether the pictures break off. A stated duration can't tell, since edits and sound count."""
    whole = _Element(b"", 0, path.stat().st_size)
    with path.open("rb") as file:
        if container == "mkv":
            segments = list(_descend(file, whole, [_SEGMENT], _mkv_header))
            parts = [part for each in segments for part in _children(file, each, _mkv_header)]
            media = segments + [part for part in parts if part.kind == _CLUSTER]
        elif container == "avi":
            media = list(_descend(file, whole, [b"RIFF"], _avi_header))
        else:
            boxes = list(_children(file, whole, _mp4_header))
            media = [box for box in boxes if box.kind in _MP4_MEDIA]
            # Fragments have no common index, so FFmpeg stops at the first damaged header.
            if any(box.kind == b"moof" for box in boxes) and not boxes[-1].kind.isalnum():
                return True
    return any(element.end > whole.end for element in media)


def has_several_edits(path: Path) -> bool:
    """Whether an MP4's edit list may leave out a part in the middle."""
    whole = _Element(b"", 0, path.stat().st_size)
    with path.open("rb") as file:
        lists = _descend(file, whole, _MP4_TO_EDITS, _mp4_header)
        starts = [_content(file, each) for each in lists]
    # Phones begin with an empty edit, whose media time is -1. It only delays the track.
    return any(int.from_bytes(s[4:8], "big") - (s[12:] == b"\xff" * 4) > 1 for s in starts)


def colour_codes(path: Path, container: Container) -> ColourCodes:
    whole = _Element(b"", 0, path.stat().st_size)
    with path.open("rb") as file:
        if container == "mp4":
            return next(_mp4_colours(file, whole), ColourCodes())
        if container == "mkv":
            return next(_mkv_colours(file, whole), ColourCodes())
    return ColourCodes()


def _mp4_colours(file: BinaryIO, whole: _Element) -> Iterator[ColourCodes]:
    for table in _descend(file, whole, _MP4_TO_SAMPLE_ENTRIES, _mp4_header):
        entries = table._replace(start=table.start + _ENTRIES_OFFSET)
        for entry in _children(file, entries, _mp4_header):
            extensions = entry._replace(start=entry.start + _VISUAL_FIELDS)
            for box in _descend(file, extensions, [b"colr"], _mp4_header):
                content = _content(file, box)
                if content[:4] in (b"nclx", b"nclc") and len(content) >= 10:
                    yield ColourCodes(*struct.unpack_from(">3H", content, 4))


def _mkv_colours(file: BinaryIO, whole: _Element) -> Iterator[ColourCodes]:
    for colour in _descend(file, whole, _MKV_TO_COLOUR, _mkv_header):
        fields = {
            each.kind: int.from_bytes(_content(file, each), "big")
            for each in _children(file, colour, _mkv_header)
        }
        yield ColourCodes(*(fields.get(kind, _UNSPECIFIED) for kind in _MKV_COLOUR_FIELDS))


def _descend(
    file: BinaryIO, parent: _Element, kinds: Sequence[bytes], header: Callable[[bytes], _Header]
) -> Iterator[_Element]:
    for child in _children(file, parent, header):
        if child.kind == kinds[0]:
            yield from _descend(file, child, kinds[1:], header) if kinds[1:] else [child]


def _children(
    file: BinaryIO, parent: _Element, header: Callable[[bytes], _Header]
) -> Iterator[_Element]:
    position, end = parent.start, min(parent.end, file.seek(0, 2))
    while position < end:
        file.seek(position)
        kind, used, length = header(file.read(_LONGEST_HEADER).ljust(_LONGEST_HEADER, b"\0"))
        start = position + used
        position = end if length is None else start + length
        yield _Element(kind, start, position)


def _content(file: BinaryIO, element: _Element) -> bytes:
    """No more than its first 16 bytes."""
    file.seek(element.start)
    return file.read(min(max(element.end - element.start, 0), 16))


def _mp4_header(data: bytes) -> _Header:
    size, kind, long_size = struct.unpack(">I4sQ", data)
    used, size = (16, long_size) if size == 1 else (8, size)
    return kind, used, size - used if size >= used else None


def _avi_header(data: bytes) -> _Header:
    length = int.from_bytes(data[4:8], "little")
    return data[:4], 8, length or None


def _mkv_header(data: bytes) -> _Header:
    """The leading zeros of the kind and of the length say how many bytes each has."""
    kind = data[: 9 - data[0].bit_length()]
    width = 9 - data[len(kind)].bit_length()
    used, all_ones = len(kind) + width, 2 ** (7 * width) - 1
    length = int.from_bytes(data[len(kind) : used], "big") & all_ones
    return kind, used, None if length == all_ones or len(kind) > 4 else length
