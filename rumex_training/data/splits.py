"""Lists of images: those for training, validation and testing, and those without dock."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from rumex_perception.errors import RumexError
from rumex_perception.formats.cvat import NO_DOCK
from rumex_training.data.name_index import NameIndex
from rumex_training.data.storage import StoredFile

logger = logging.getLogger(__name__)

SPLITS = ("train", "val", "test")

_ALIASES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_LIST_NAME = re.compile(rf"(random_)?({'|'.join([*SPLITS, *_ALIASES, NO_DOCK])})\.txt", re.I)
_MAX_BYTES = 10 * 10**6


def split_named(name: str) -> str:
    """CVAT's "Validation" and RumexLeaves' "random_val" are both "val"."""
    plain = name.lower().removesuffix(".txt").removeprefix("random_")
    return _ALIASES.get(plain, plain)


def read_lists(
    files: Iterable[StoredFile], images: Sequence[Path], published: bool
) -> dict[Path, set[str]]:
    """For each image, the lists among `files` that name it: any of SPLITS, and NO_DOCK."""
    lists = defaultdict(set)
    for file in files:
        if _LIST_NAME.fullmatch(file.path.name):
            for image in _images_in(file, images, published):
                lists[image].add(split_named(file.path.name))
    return lists


def _images_in(file: StoredFile, images: Sequence[Path], published: bool) -> list[Path]:
    folder = file.path.parent
    scope = folder.parent if folder.name == "dataset_splits" else folder
    covered = [image for image in images if image.is_relative_to(scope)]
    index = NameIndex(covered)
    listed, skipped = [], 0
    for line, name in _names_in(file) if covered else ():
        matches = index.best_matches(name)
        if len(matches) != 1 and not published:
            cause = "fits several labelled images" if matches else "is not a labelled image"
            raise RumexError(
                f"{file.path}, line {line}: '{name}' {cause}. Correct or remove that line."
            )
        listed += matches  # every match is listed, so that no scored image is trained on
        skipped += not matches
    if skipped:
        logger.warning("Skipped %d lines of %s that name no labelled image.", skipped, file.path)
    return listed


def _names_in(file: StoredFile) -> list[tuple[int, str]]:
    try:
        lines = file.read_bytes(_MAX_BYTES).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise RumexError(f"{file.path} is not UTF-8 text. Save it as UTF-8.") from None
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
