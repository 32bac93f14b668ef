"""One interface to files in a folder and in a zip. A zip is read without unpacking it."""

from __future__ import annotations

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs

_UTF8_NAME = 0x800
_MAX_BYTES = 500 * 10**6
# zipfile can't bound what a bzip2 or LZMA member unpacks to.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class StoredFile:
    path: Path  # for a zip's member, as if the zip were a folder
    archive: Path | None = None
    member: str = ""

    @contextmanager
    def open(self, limit: int = _MAX_BYTES) -> Iterator[BinaryIO]:
        protect_inputs([self.archive or self.path])
        if self._size() > limit:
            raise RumexError(f"{self.path} is over {limit // 10**6} MB. Remove it, or split it.")
        if self.archive is None:
            with self.path.open("rb") as file:
                yield file
            return
        try:
            archive = _open_zip(self.archive)
            if archive.getinfo(self.member).compress_type not in _BOUNDED_METHODS:
                raise zipfile.BadZipFile("its compression is not Deflate")
            with archive.open(self.member) as member:
                yield cast(BinaryIO, member)
        # zipfile raises RuntimeError for a password, and for compression that it lacks.
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            RuntimeError,
            ValueError,
            OSError,
        ) as error:
            raise RumexError(
                f"{self.path} can't be read ({error}). Unpack the zip, or copy it again."
            ) from None

    def read_bytes(self, limit: int = _MAX_BYTES) -> bytes:
        with self.open(limit) as file:
            # Without a limit, zipfile would decompress past the member's declared size.
            return file.read(self._size() + 1)

    def _size(self) -> int:
        if self.archive is None:
            return self.path.stat().st_size
        return _open_zip(self.archive).getinfo(self.member).file_size


def files_under(location: Path) -> list[StoredFile]:
    """Every file in a folder, a zip or a folder inside a zip, hidden ones left out."""
    if location.is_dir():
        return [StoredFile(path) for path in _walk(location, set())]
    archive = next((path for path in (location, *location.parents) if path.is_file()), None)
    files = [] if archive is None else _members(archive)
    files = [file for file in files if file.path.is_relative_to(location)]
    if not files and location != archive:
        raise RumexError(f"{location} does not exist. Check the path.")
    return files


def parts_of(name: str) -> tuple[str, ...]:
    """Splits a path into parts that are the same whether Windows, macOS or Linux wrote it."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    visited.add(folder.resolve())  # links are followed, and may form a loop
    for path in sorted(path for path in folder.iterdir() if not _is_hidden(path.name)):
        if path.is_file():
            yield path
        # A drive's lost+found can't be listed, and must not stop the search.
        elif path.is_dir() and os.access(path, os.R_OK) and path.resolve() not in visited:
            yield from _walk(path, visited)


def _members(archive: Path) -> list[StoredFile]:
    try:
        entries = _open_zip(archive).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise RumexError(
            f"{archive} is not a whole zip file. Give a folder, a zip or a CVAT .xml; "
            "if a copy was cut short, copy it again."
        ) from None
    named = [
        (parts_of(_name_of(entry)), entry) for entry in entries if entry.filename[-1:] not in "/"
    ]
    return [
        StoredFile(archive.joinpath(*parts), archive, entry.filename)
        for parts, entry in sorted(named, key=lambda pair: pair[0])
        if not any(map(_is_hidden, parts))
    ]


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without the flag that says so."""
    if entry.flag_bits & _UTF8_NAME:
        return entry.filename
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _open_zip(archive: Path) -> zipfile.ZipFile:
    # Forked loader processes must not share a file position, hence the process id.
    return _cached_zip(archive.resolve(), archive.stat().st_mtime_ns, os.getpid())


@lru_cache(maxsize=8)
def _cached_zip(archive: Path, *_: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(archive)
