"""Decompression that recovers what it can from truncated data, and limits the output's size."""

from __future__ import annotations

import bz2
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import lz4.frame
import zstandard

from rumex_perception.files import naming_full_disk
from rumex_perception.recordings.bag.storage import MAX_CHUNK_BYTES, BagFile, Damaged

_PIECE_BYTES = 2**24


def decompress(data: bytes, method: str, stated_size: int = 0) -> bytes:
    """`stated_size` is 0 where the file gives none."""
    if method in ("", "none"):
        return data
    limit = stated_size or MAX_CHUNK_BYTES
    pieces, size = [], 0
    try:
        for piece in _pieces(data, method, min(limit + 1, _PIECE_BYTES)):
            if (size := size + len(piece)) > limit:
                bound = "its stated" if stated_size else "the limit of"
                raise Damaged(f"has {method} data that unpacks beyond {bound} {limit} bytes")
            pieces.append(piece)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise Damaged(f"has damaged {method} data ({error})") from error
    return b"".join(pieces)


def unpacked_start(path: Path, size: int) -> bytes:
    """The first bytes of a .zstd file's content."""
    with path.open("rb") as packed:
        try:
            return zstandard.ZstdDecompressor().stream_reader(packed).read(size)
        except zstandard.ZstdError as error:
            raise Damaged(f"has damaged zstd data ({error})") from error


def unpack(path: Path) -> BagFile:
    """Unpacks a .zstd file into a temporary one. Truncation is reported when that file is read."""
    file = BagFile.temporary(path.stem)
    with (
        naming_full_disk(f"{path}, unpacked as {file.path} (TMPDIR moves it)"),
        path.open("rb") as packed,
        file.path.open("wb") as plain,
        suppress(zstandard.ZstdError),
    ):
        zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return file


def _pieces(data: bytes, method: str, size: int) -> Iterator[bytes]:
    if method == "zstd":
        yield from iter(partial(zstandard.ZstdDecompressor().stream_reader(data).read, size), b"")
        return
    if method not in ("lz4", "bz2"):
        raise Damaged(f"uses the unknown compression {method!r}")
    stream: Any = lz4.frame.LZ4FrameDecompressor() if method == "lz4" else bz2.BZ2Decompressor()
    while not stream.eof and (piece := stream.decompress(data, size)):
        yield piece
        data = b""
