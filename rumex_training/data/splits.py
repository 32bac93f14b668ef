"""Which images are for training, validation and testing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_training.data.name_index import NameIndex
from rumex_training.data.storage import StoredFile

SPLITS = ("train", "val", "test")

_ALIASES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_LIST_NAME = re.compile(rf"(?:random_)?({'|'.join([*SPLITS, *_ALIASES])})\.txt", re.IGNORECASE)


def split_named(name: str) -> str:
    """CVAT's "Validation" and RumexLeaves' "random_val" are both "val"."""
    plain = name.lower().removesuffix(".txt").removeprefix("random_")
    return _ALIASES.get(plain, plain)


def listed_splits(files: Iterable[StoredFile], images: Sequence[Path]) -> dict[Path, set[str]]:
    """The splits of each image that the lists among `files` name."""
    splits = defaultdict(set)
    for file in files:
        if not _LIST_NAME.fullmatch(file.path.name):
            continue
        folder = file.path.parent
        scope = folder.parent if folder.name == "dataset_splits" else folder
        covered = [image for image in images if image.is_relative_to(scope)]
        index = NameIndex(covered)
        for line, name in _names_in(file) if covered else ():
            matches = index.best_matches(name)
            if len(matches) != 1:
                cause = "fits several labelled images" if matches else "is not a labelled image"
                raise RumexError(
                    f"{file.path}, line {line}: '{name}' {cause}. Correct or remove that line."
                )
            splits[matches[0]].add(split_named(file.path.name))
    return splits


def _names_in(file: StoredFile) -> list[tuple[int, str]]:
    try:
        lines = file.read_bytes().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise RumexError(f"{file.path} is not UTF-8 text. Save it as UTF-8.") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
