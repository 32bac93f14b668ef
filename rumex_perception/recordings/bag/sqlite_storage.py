"""Reads the .db3 files of rosbag2, whether complete or truncated."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from rumex_perception.files import naming_full_disk
from rumex_perception.recordings.bag.storage import BagFile, Damaged, Message, Topic

_NEXT_MESSAGES = "SELECT id, topic_id, timestamp FROM messages WHERE id > ? ORDER BY id LIMIT ?"


class SqliteStorage:
    def __init__(self, file: BagFile) -> None:
        self._file = _recovered(file)

    def messages(self) -> Iterator[Message]:
        with self._connection() as database:
            rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
            topics = {row[0]: Topic(*map(str, row[1:])) for row in rows}
            for row, topic, time in _message_rows(database):
                if topic not in topics or not isinstance(time, int):
                    raise Damaged("has a message without a topic or a time")
                yield Message(topics[topic], time, partial(self._read, row))
        if _stated_sizes(self._file.path)[1] > self._file.path.stat().st_size:
            raise Damaged("is cut short")

    def _read(self, row: int) -> bytes:
        with self._connection() as database:
            found = database.execute("SELECT data FROM messages WHERE id = ?", (row,)).fetchone()
        if not found or not isinstance(found[0], bytes):
            raise Damaged("has lost this message")
        return found[0]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        address = f"{self._file.path.absolute().as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
                # Without this, SQLite refuses a file that is shorter than its header states.
                database.execute("PRAGMA writable_schema = ON")
                yield database
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise Damaged(f"is cut short, damaged or not a bag ({error})") from error


def _message_rows(database: sqlite3.Connection) -> Iterator[tuple[int, int, int]]:
    """Reads rows in batches. After a batch fails, it reads them singly up to the damage."""
    last, batch = -1, 1000
    while True:
        try:
            rows = database.execute(_NEXT_MESSAGES, (last, batch)).fetchall()
        except sqlite3.DatabaseError:
            if batch == 1:
                raise
            batch = 1
            continue
        if not rows or rows[-1][0] <= last:
            return
        yield from rows
        last = rows[-1][0]


def _recovered(file: BagFile) -> BagFile:
    """The file itself or, if its recorder crashed, a copy with the journal replayed."""
    sidecars = (Path(f"{file.path}-{kind}") for kind in ("wal", "journal"))
    journals = [path for path in sidecars if path.is_file() and path.stat().st_size]
    size = file.path.stat().st_size
    # A partial last page is removed, since SQLite would silently pad it with zeros.
    partial_page = size % _stated_sizes(file.path)[0]
    if not journals and not partial_page:
        return file
    copy = BagFile.temporary(file.path.name)
    with naming_full_disk(f"a copy of {file.path} in {copy.path.parent} (TMPDIR moves it)"):
        for path in (file.path, *journals):
            shutil.copyfile(path, copy.path.with_name(path.name))
    os.truncate(copy.path, size - partial_page)
    if journals:
        with suppress(sqlite3.Error), closing(sqlite3.connect(copy.path)) as database:
            database.execute("PRAGMA journal_mode = DELETE")
    return copy


def _stated_sizes(path: Path) -> tuple[int, int]:
    """The page size and the database's size in bytes, as the file's header states them."""
    with path.open("rb") as stream:
        header = stream.read(32)
    page = int.from_bytes(header[16:18], "big")
    page = 65536 if page <= 1 else page
    return page, page * int.from_bytes(header[28:32], "big")
