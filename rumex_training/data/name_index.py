"""Looks up paths by their trailing parts, since label files come from other machines."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from rumex_perception.imaging.photos import has_photo_suffix
from rumex_training.data.storage import parts_of

_MAX_PARTS = 32  # trailing path parts that are compared


class NameIndex:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_ending_without_suffix: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in paths:
            for ending in _endings(str(path)):
                self._by_ending[ending].append(path)
            if has_photo_suffix(path):
                for ending in _endings(str(path.with_suffix(""))):
                    self._by_ending_without_suffix[ending].append(path)

    def best_matches(self, name: str) -> list[Path]:
        """The paths that share the most trailing parts with `name`, and at least its file name.

        If there are none, pictures are matched without their suffix, which is how CVAT names a
        video's frames.
        """
        for index in self._by_ending, self._by_ending_without_suffix:
            for ending in _endings(name):
                if matches := index.get(ending):
                    return [path for path in matches if parts_of(str(path)) == ending] or matches
        return []


def _endings(name: str) -> list[tuple[str, ...]]:
    """Every run of trailing path parts, the longest first."""
    parts = parts_of(name)[-_MAX_PARTS:]
    return [parts[start:] for start in range(len(parts))]
