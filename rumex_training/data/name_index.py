"""Finds a path by a name that another program, or another machine, gave it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rumex_training.data.storage import parts_of


class NameIndex:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            parts = parts_of(str(path))
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(path)

    def best_matches(self, name: str) -> list[Path]:
        """The paths that share the most trailing parts with `name`; at least its file name."""
        parts = parts_of(name)
        endings = (parts[start:] for start in range(len(parts)))
        return next((self._by_ending[end] for end in endings if end in self._by_ending), [])
