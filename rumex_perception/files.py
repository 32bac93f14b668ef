"""Writes outputs atomically, overwrites only when asked to, and never overwrites an input.

Launch files import this under the system's Python, so it imports nothing from pip.
"""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_perception.scratch import remove_abandoned, scratch_folder

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OutputExists(RumexError):
    """The output file exists already, or the output folder is not empty."""


@dataclass
class _CommandFiles:
    inputs: set[tuple[int, int]] = field(default_factory=set)  # device and inode
    out: Path | None = None  # the command's first output folder, for naming it if the disk fills


_command: ContextVar[_CommandFiles | None] = ContextVar("command", default=None)


@contextmanager
def guarded_command() -> Iterator[None]:
    """Inside this context, no output replaces a file that was given to `protect_inputs`."""
    remove_abandoned()
    token = _command.set(command := _CommandFiles())
    try:
        yield
    except OSError as error:
        with naming_full_disk(error.filename or command.out or "the output"):
            raise
    finally:
        _command.reset(token)


def protect_inputs(paths: Iterable[Path]) -> None:
    """Readers call this with the files that they read, or will read."""
    if command := _command.get():
        command.inputs.update(_identity(path) for path in paths if path.exists())


@contextmanager
def naming_full_disk(place: Path | str) -> Iterator[None]:
    """Turns a disk-full error into one that names `place`, since a failed write names no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise RumexError(
            f"There is no room for {place}: {error.strerror}. Make room, or use another disk."
        ) from error


@contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a temporary path, whose file is moved to `path` if the block raises no error."""
    if path.exists() and not path.is_file():
        raise RumexError(f"{path} is not an ordinary file. Give a file's name.")
    _refuse_existing(path, overwrite)
    with _draft_of(path) as draft:
        yield draft
        _refuse_existing(path, overwrite)  # another run may have finished first
        draft.replace(path.resolve())


def refuse_occupied(path: Path, overwrite: bool = False) -> None:
    """Raises if `new_folder` would refuse `path`, so that a command can fail before long work."""
    if command := _command.get():
        command.out = command.out or path
    if path.exists() and not path.is_dir():
        raise RumexError(f"{path} is a file. Give a folder's name.")
    if path.exists() and not overwrite and any(map(_is_visible, path.iterdir())):
        raise OutputExists(f"{path} is not empty. Choose another folder, or remove it.")


@contextmanager
def new_folder(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a temporary folder, whose files are moved to `path` if the block raises no error.

    Overwriting replaces only the files that have the same names.
    """
    refuse_occupied(path, overwrite)
    if path.exists() and any(map(_is_input, path.iterdir())):
        raise RumexError(f"{path} holds an input. Choose another folder.")
    with _draft_of(path) as draft:
        draft.mkdir()
        yield draft
        if path.exists():
            files = list(draft.iterdir())
            for file in files:
                _refuse_existing(path / file.name, overwrite)
            for file in files:
                file.replace(path / file.name)
        else:
            draft.rename(path.resolve())


def _refuse_existing(path: Path, overwrite: bool) -> None:
    if _is_input(path):
        raise RumexError(f"{path} is an input of this command. Choose another name.")
    if path.exists() and not overwrite:
        raise OutputExists(f"{path} exists. Choose another name, or remove it.")


def _is_input(path: Path) -> bool:
    command = _command.get()
    return command is not None and path.exists() and _identity(path) in command.inputs


def _identity(path: Path) -> tuple[int, int]:
    """The device and inode, which identify a file through links and case-insensitive names."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_visible(path: Path) -> bool:
    return not path.name.startswith(".")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Yields a temporary path on the same file system as `path`, so that moving is a rename."""
    path = path.resolve()
    with naming_full_disk(path), ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():  # the folder may be a mount point, so the draft goes inside it
                remove_abandoned(path.parent)
            folder = stack.enter_context(scratch_folder(path if path.is_dir() else path.parent))
        except OSError as error:
            raise RumexError(f"{path} can't be written: {error.strerror}.") from error
        yield folder / path.name


def write_atomically(path: Path, content: bytes) -> None:
    """Writes a small file so that even a power cut leaves either its old or its new content."""
    with new_file(path, overwrite=True) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def require_room(folder: Path, keep_free_gb: float) -> None:
    """Raises if the disk of `folder`, which need not exist yet, has too little free space."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free_gb = shutil.disk_usage(existing).free / 1e9
    if free_gb < keep_free_gb:
        raise RumexError(
            f"Recording stops: the disk of {folder} has {free_gb:.1f} GB free, and keep_free_gb is "
            f"{keep_free_gb:g}. What was recorded is kept. Make room, or record to another disk."
        )
