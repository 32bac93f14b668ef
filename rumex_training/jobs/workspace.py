"""The folder in which an unfinished run keeps what it needs to resume."""

import contextlib
import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from rumex_perception.files import write_atomically

Value = TypeVar("Value")


@dataclass(frozen=True)
class Workspace:
    """Each set of settings and inputs has its own folder, so no other job resumes from it."""

    folder: Path

    @classmethod
    def beside(cls, out: Path, settings: object, inputs: Iterable[Path]) -> "Workspace":
        home = out.resolve().with_name(f".{out.resolve().name}.unfinished")
        folder = home / fingerprint(settings, inputs, ignored=out)
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder)

    def remember(self, name: str, kind: type[Value], compute: Callable[[], Value]) -> Value:
        """Returns the value stored under `name`, computing and storing it the first time."""
        path, adapter = self.folder / f"{name}.json", TypeAdapter(kind)
        if not path.exists():
            write_atomically(path, adapter.dump_json(compute()))
        return adapter.validate_json(path.read_bytes())

    def remove(self) -> None:
        shutil.rmtree(self.folder)
        with contextlib.suppress(OSError):  # the parent may still hold another job's folder
            self.folder.parent.rmdir()


def fingerprint(settings: object, inputs: Iterable[Path], ignored: Path) -> str:
    """A hash of the settings and of each input's path, size and time, without the run's outputs."""
    digest, ignored = hashlib.sha256(ascii(settings).encode()), ignored.resolve()
    own = {ignored, rejection_report(ignored)}
    for root in (path.resolve() for path in inputs):
        for file in sorted(root.rglob("*")) if root.is_dir() else [root]:
            hidden = any(part.startswith(".") for part in file.relative_to(root).parts)
            if file.is_file() and not hidden and own.isdisjoint([file, *file.parents]):
                digest.update(ascii((file, file.stat().st_size, file.stat().st_mtime_ns)).encode())
    return digest.hexdigest()[:16]


def rejection_report(out: Path) -> Path:
    return out.resolve().with_name(f"{out.resolve().name}.rejected.html")
