"""Frames that are decoded on demand, their file names, and decoding them on several threads."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from rumex_perception.arrays import RgbImage
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import BadImage, Reduced, Reduction
from rumex_perception.parallel import ordered_map

logger = logging.getLogger(__name__)

_MOST_FAULTS_LISTED = 10


class NoImages(RumexError):
    """A bag or a video holds no pictures that can be used."""


@dataclass(frozen=True)
class Frame:
    """A frame holds no pixels, so any number of them can be kept and decoded later in any order."""

    source: str  # the photo, video or bag, relative to the folder that holds all the inputs
    number: int | None  # its place in the video or on the bag's topic, from 0; None for a photo
    image: Callable[[], RgbImage]  # raises BadImage
    read_stamp: Callable[[], int] | None = None
    read_reduced: Callable[[Reduction], Reduced] | None = None
    sequential: bool = False  # it must be decoded in order and by one thread, as in a video
    camera: str = ""  # the topic, if several topics of its bag are read
    recorded: int = 0  # in a bag, the time of recording in nanoseconds, made monotonic

    @property
    def origin(self) -> str:
        """The source, followed by the camera's topic if the source has several cameras."""
        return f"{self.source}:{self.camera}" if self.camera else self.source

    @property
    def camera_words(self) -> list[str]:
        """The words of the camera's topic, for use in a file's name."""
        return re.findall(r"\w+", self.camera)

    @property
    def stamp(self) -> int | None:
        """Nanoseconds from the image's header or since the video's start. A photo has none."""
        return self.read_stamp() if self.read_stamp else None

    def reduced(self, reduction: Reduction) -> Reduced:
        return self.read_reduced(reduction) if self.read_reduced else Reduced(self.image())


SomeFrame = TypeVar("SomeFrame", bound=Frame)
Content = TypeVar("Content")


class FileNames:
    """Gives each frame a file name that is unique within one folder."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._taken: set[str] = set()

    def __call__(self, frame: Frame) -> str:
        if frame.number is None:
            stem = "_".join(Path(frame.source).with_suffix("").parts)
        else:
            stem = "_".join([*Path(frame.source).parts, *frame.camera_words, f"{frame.number:06d}"])
        name, copy = stem, 1
        while name.casefold() in self._taken:  # FAT file systems ignore case
            copy += 1
            name = f"{stem}-{copy}"
        self._taken.add(name.casefold())
        return name + self._suffix


def decoded(frames: Iterable[SomeFrame]) -> Iterator[tuple[SomeFrame, RgbImage]]:
    """Yields each frame with its image. Unreadable frames are skipped, unless all of them are."""
    return read_ahead(frames, lambda frame: frame.image())


def read_ahead(
    frames: Iterable[SomeFrame], read: Callable[[SomeFrame], Content], skip_unreadable: bool = True
) -> Iterator[tuple[SomeFrame, Content]]:
    """Like `decoded`, but yields what `read` returns for each frame."""

    def attempt(frame: SomeFrame) -> tuple[SomeFrame, Content] | BadImage:
        try:
            return frame, read(frame)
        except BadImage as error:
            if not skip_unreadable:
                raise
            return error

    def job_for(frame: SomeFrame) -> Callable[[], tuple[SomeFrame, Content] | BadImage]:
        if not frame.sequential:
            return partial(attempt, frame)
        outcome = attempt(frame)  # read in this thread, since workers could run out of order
        return lambda: outcome

    return _without_faults(ordered_map(lambda job: job(), map(job_for, frames)))


def _without_faults(outcomes: Iterable[Content | BadImage]) -> Iterator[Content]:
    faults: list[str] = []
    good = bad = 0
    for outcome in outcomes:
        if isinstance(outcome, BadImage):
            bad += 1
            if bad <= _MOST_FAULTS_LISTED:
                faults.append(str(outcome))
        else:
            good += 1
            yield outcome
    if bad and not good:
        raise RumexError(
            faults[0] if bad == 1 else f"None of {bad} frames is readable. {faults[0]}"
        )
    if bad:
        logger.warning("Skipped %d of %d frames:\n%s", bad, good + bad, "\n".join(faults))
