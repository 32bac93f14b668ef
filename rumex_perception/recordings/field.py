"""Any mix of bags, videos, photos and their folders, as one sequence of frames."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs
from rumex_perception.imaging.photos import read_photo, read_reduced
from rumex_perception.imaging.provenance import DRAWING, copy_mark
from rumex_perception.recordings.discovery import Found, discover
from rumex_perception.recordings.frames import Frame, NoImages
from rumex_perception.recordings.topic_choice import TopicChoice
from rumex_perception.recordings.video.containers import is_video_name
from rumex_perception.recordings.video.reader import Video

if TYPE_CHECKING:
    from rumex_perception.recordings.bag.reader import Bag

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Field:
    parts: Sequence[Bag | Video | Frame]  # a Bag for each camera of a bag; a Frame for each photo

    @classmethod
    def open(cls, paths: Iterable[Path], topics: Sequence[str] = ()) -> Field:
        """Reads every colour camera of a bag, unless `topics` names the ones to read.

        All inputs are checked now, so that a mistake in the last shows before any work is done.
        """
        inputs = {Path(path): discover(Path(path)) for path in paths}
        if not inputs:
            raise RumexError("No input was given. Name bags, videos, photos or their folders.")
        inputs = _without_own_outputs(inputs)
        protect_inputs(file for found in inputs.values() for item in found for file in item.files)
        root = _common_folder(inputs)
        seen: set[Path] = set()
        parts: list[Bag | Video | Frame] = []
        choice = TopicChoice(topics)
        for found in inputs.values():
            parts += _open_all([item for item in found if _is_new(item, seen)], root, choice)
        choice.report_missing()
        return cls(parts)

    @property
    def recordings(self) -> list[Bag | Video]:
        return [part for part in self.parts if not isinstance(part, Frame)]

    @property
    def bags(self) -> list[Bag]:
        return [part for part in self.recordings if not isinstance(part, Video)]

    @property
    def cameras_by_recording(self) -> list[list[Bag]]:
        """`bags`, grouped by the recording that they belong to."""
        return [list(cameras) for _, cameras in groupby(self.bags, _recording_id)]

    def __len__(self) -> int:
        return sum(1 if isinstance(part, Frame) else part.frame_count for part in self.parts)

    def __iter__(self) -> Iterator[Frame]:
        """Input by input. The frames of a bag's cameras are interleaved in order of time."""
        cameras = {_recording_id(bags[0]): bags for bags in self.cameras_by_recording}
        for part in self.parts:
            if isinstance(part, Frame):
                yield part
            elif isinstance(part, Video):
                yield from part.frames()
            elif bags := cameras.pop(_recording_id(part), None):
                yield from part.interleaved(bags)


def read_frames(paths: Iterable[Path], topics: Sequence[str] = ()) -> Iterator[Frame]:
    """The frames of `Field.open`, in recording order."""
    return iter(Field.open(paths, topics))


def _recording_id(bag: Bag) -> int:
    return id(bag.storages)


def _without_own_outputs(inputs: dict[Path, list[Found]]) -> dict[Path, list[Found]]:
    """Leaves out rumex's drawings, and frames that it extracted from one of the other inputs."""
    items = [item for found in inputs.values() for item in found]
    unwanted = {DRAWING, *(copy_mark(_absolute(i.location)) for i in items if not i.mark)}
    own = [item.location for item in items if item.mark in unwanted]
    if len(own) == len(items):
        if unnamed := [path for path in own if path not in inputs and path.parent not in inputs]:
            raise RumexError(
                f"The only pictures are rumex's own drawings, such as {unnamed[0]}. "
                "Give the photos or the bag that they were drawn from."
            )
        logger.warning("These pictures are rumex's own drawings, not photos.")
        return inputs
    if own:
        logger.info("Left out: %d pictures that rumex wrote, such as %s.", len(own), own[0])
    kept = {path: [i for i in found if i.mark not in unwanted] for path, found in inputs.items()}
    return {path: found for path, found in kept.items() if found}


def _open_all(found: list[Found], root: Path, choice: TopicChoice) -> list[Bag | Video | Frame]:
    """A bag without images, such as a log, is skipped with a warning if there are other inputs."""
    parts: list[Bag | Video | Frame] = []
    without_images: list[NoImages] = []
    for item in found:
        try:
            parts += _open(item, _absolute(item.location).relative_to(root).as_posix(), choice)
        except NoImages as error:
            without_images.append(error)
    if without_images and len(without_images) == len(found):
        raise NoImages("\n".join(map(str, without_images)))
    for reason in without_images:
        logger.warning("Left out: %s", reason)
    return parts


def _open(item: Found, source: str, choice: TopicChoice) -> Sequence[Bag | Video | Frame]:
    path = item.location
    if item.bag_files:
        from rumex_perception.recordings.bag.reader import Bag  # its libraries are slow to load

        return Bag.open(path, item.bag_files, source, choice)
    if is_video_name(path):
        return [Video.open(path, source)]
    read, reduced = partial(read_photo, path), partial(read_reduced, path)
    return [Frame(source, None, read, read_reduced=reduced)]


def _common_folder(inputs: dict[Path, list[Found]]) -> Path:
    folders = [
        _absolute(path).parent if any(item.location == path for item in found) else _absolute(path)
        for path, found in inputs.items()
    ]
    return Path(os.path.commonpath(folders))


def _is_new(item: Found, seen: set[Path]) -> bool:
    files = set(map(_absolute, item.bag_files or [item.location]))
    is_new = not files <= seen
    seen |= files
    return is_new


def _absolute(path: Path) -> Path:
    """Unlike `resolve`, this follows no links, so messages show the names that the user gave."""
    return Path(os.path.normpath(path.absolute()))
