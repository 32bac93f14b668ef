"""Temporary folders that are cleaned up even after their process is killed.

The process holds a file lock inside its folder, and the system releases that lock however the
process ends. The next run removes every folder whose lock is free. Launch files import this through
files.py, so it imports nothing from pip.
"""

from __future__ import annotations

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LOCK = ".rumex-lock"
_HIDDEN_PREFIX, _TEMPORARY_PREFIX = ".unfinished-", "rumex-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A hidden folder in `parent`, or by default one in the system's temporary folder."""
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_prefix(parent), dir=parent))
    try:
        # The lock file gets its real name only once it is locked. Otherwise another run could find
        # it free and remove the folder.
        pending_lock = folder / f"{_LOCK}.new"
        with pending_lock.open("wb") as lock:
            # without file locks the rename is skipped, so the folder is safe
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
                pending_lock.rename(folder / _LOCK)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path | None = None) -> None:
    with suppress(OSError):
        for path in (parent or Path(tempfile.gettempdir())).glob(f"{_prefix(parent)}*/{_LOCK}"):
            with suppress(OSError):  # the folder is in use, or is another user's
                with path.open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path.parent)


def _prefix(parent: Path | None) -> str:
    return _HIDDEN_PREFIX if parent else _TEMPORARY_PREFIX
