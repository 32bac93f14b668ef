"""Labelled images from CVAT exports and RumexLeaves: folders, zips or single XML files."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs
from rumex_perception.formats.cvat import NO_DOCK
from rumex_training.data.cvat.label_files import (
    ROBOT_DOMAIN,
    SOURCE_DOMAIN,
    LabelledPhoto,
    read_label_file,
)
from rumex_training.data.cvat.photos import read_stored_photo
from rumex_training.data.splits import SPLITS, read_lists, split_named
from rumex_training.data.storage import StoredFile, files_under
from rumex_training.labels.labels import LabelledImage

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    image: LabelledImage
    file: StoredFile
    splits: frozenset[str]
    domain: str | None  # the RumexLeaves domain, if the image lies in a folder of that name
    declared_no_dock: bool  # by a CVAT tag or by no_dock.txt

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def is_labelled(self) -> bool:
        """False without shapes or a no_dock mark, since nobody may have looked at the image."""
        labels = self.image.labels
        return bool(
            len(labels.leaves) or labels.docks or labels.other_weeds or self.declared_no_dock
        )


class Source(NamedTuple):
    train: list[LabelledImage]
    validation: list[LabelledImage]  # empty unless DATA has such a split


@dataclass(frozen=True)
class Dataset:
    location: Path
    entries: list[Entry]

    @classmethod
    def open(cls, location: Path) -> Dataset:
        single = location.suffix.lower() == ".xml" and location.is_file()
        root = location.absolute().parent if single else location.absolute()
        files = {file.path: file for file in files_under(root)}
        protect_inputs(path for path in files if path.suffix.lower() == ".xml")
        xmls = [StoredFile(location.absolute())] if single else _label_files(files)
        photos = [photo for xml in xmls for photo in read_label_file(xml, files)]
        if not photos:
            raise RumexError(
                f"{location} has no labelled images. "
                "Give RumexLeaves, or an export in the format 'CVAT for images 1.1'."
            )
        return cls(location, _entries(photos, files, root))

    @property
    def splits(self) -> list[str]:
        return [split for split in SPLITS if any(split in entry.splits for entry in self.entries)]

    def select(self, split: str | None) -> list[Entry]:
        if split is None:
            return self.entries
        if split_named(split) not in self.splits:
            remedy = f"It has {', '.join(self.splits)}." if self.splits else "Name no split."
            raise RumexError(f"{self.location} has no split '{split}'. {remedy}")
        return [entry for entry in self.entries if split_named(split) in entry.splits]


def read_labelled(path: Path, split: str | None = None) -> list[LabelledImage]:
    """Reads one split or every image, including unlabelled ones. To train, use `read_source`."""
    return [entry.image for entry in Dataset.open(path).select(split)]


def read_source(path: Path) -> Source:
    """Reads the training images, and the validation images for choosing checkpoints.

    Unlabelled images and the test split are left out. From the whole of RumexLeaves only
    iNaturalist is taken: RoboRumex is the target domain, and is used only if its own folder is
    named.
    """
    entries = labelled_only(Dataset.open(path).entries, path)
    if any(entry.domain == ROBOT_DOMAIN for entry in entries):
        entries = [entry for entry in entries if entry.domain != ROBOT_DOMAIN]
        logger.info("Leaving out %s's labels: they are for scoring.", ROBOT_DOMAIN)
    source = Source(
        [entry.image for entry in entries if not entry.splits & {"val", "test"}],
        [entry.image for entry in entries if entry.splits - {"train"} == {"val"}],
    )
    if not source.train:
        raise RumexError(
            f"Every image of {path} is kept for scoring. Name a {ROBOT_DOMAIN} folder itself to "
            "train on it, or move some images to the train split."
        )
    return source


def labelled_only(entries: list[Entry], location: Path) -> list[Entry]:
    labelled = [entry for entry in entries if entry.is_labelled]
    remedy = f"If one shows no dock, tag it {NO_DOCK} in CVAT, or list it in {NO_DOCK}.txt."
    if not labelled:
        raise RumexError(f"No image of {location} has a label. {remedy}")
    if count := len(entries) - len(labelled):
        logger.warning(
            "Left out %d of the %d images of %s as unlabelled. %s",
            count,
            len(entries),
            location,
            remedy,
        )
    return labelled


def _label_files(files: dict[Path, StoredFile]) -> list[StoredFile]:
    """The XML files to read. Of RumexLeaves' two versions, the one with boxes is chosen."""
    return [
        file
        for path, file in files.items()
        if path.suffix.lower() == ".xml"
        and path.with_name(f"{path.stem}_oriented_bb.xml") not in files
    ]


def _entries(photos: list[LabelledPhoto], files: dict[Path, StoredFile], root: Path) -> list[Entry]:
    published = all(photo.published for photo in photos)
    photos = _deduplicated(photos, published)
    paths = [photo.file.path for photo in photos]
    lists = read_lists(files.values(), paths, published)
    names_differ = len({photo.name for photo in photos}) == len(photos)
    entries = []
    for photo, path in zip(photos, paths, strict=True):
        relative = path.relative_to(root)
        name = photo.name if names_differ else relative.as_posix()
        image = LabelledImage(name, photo.labels, partial(read_stored_photo, photo.file))
        listed = lists.get(path, set())
        splits = (listed - {NO_DOCK}) or {split_named(photo.subset)} & set(SPLITS)
        domain = next((d for d in (ROBOT_DOMAIN, SOURCE_DOMAIN) if d in relative.parts), None)
        no_dock = photo.tagged_no_dock or NO_DOCK in listed
        entries.append(Entry(image, photo.file, frozenset(splits), domain, no_dock))
    return entries


def _deduplicated(photos: list[LabelledPhoto], published: bool) -> list[LabelledPhoto]:
    repeated, count = Counter(photo.file.path for photo in photos).most_common(1)[0]
    if count > 1 and not published:
        raise RumexError(f"{repeated} is labelled {count} times. Give one XML that names it once.")
    once = list({photo.file.path: photo for photo in photos}.values())
    if count > 1:
        logger.warning("Skipped %d repeated entries, as of %s.", len(photos) - len(once), repeated)
    return once
