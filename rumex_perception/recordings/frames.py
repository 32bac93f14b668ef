"""A frame that is read only when asked for."""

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

_NAMED_FAULTS = 10


class NoImages(RumexError):
    """A bag or a video holds nothing to look at."""


@dataclass(frozen=True)
class Frame:
    """Holds no pixels, so any number can be kept, and read later in any order."""

    source: str  # the photo, video or bag, relative to the folder that holds all the inputs
    number: int | None  # its place in the video or on the bag's topic, from 0; None for a photo
    image: Callable[[], RgbImage]  # raises BadImage
    read_stamp: Callable[[], int] | None = None
    read_reduced: Callable[[Reduction], Reduced] | None = None
    sequential: bool = False  # to be read in order and by one thread, as a video is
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
        """In nanoseconds: the image header's, or since a video's start; None for a photo."""
        return self.read_stamp() if self.read_stamp else None

    def reduced(self, reduction: Reduction) -> Reduced:
        return self.read_reduced(reduction) if self.read_reduced else Reduced(self.image())


SomeFrame = TypeVar("SomeFrame", bound=Frame)
Content = TypeVar("Content")


class FileNames:
    """Gives each frame a name of its own in one flat folder."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._taken: set[str] = set()

    def __call__(self, frame: Frame) -> str:
        if frame.number is None:
            stem = "_".join(Path(frame.source).with_suffix("").parts)
        else:
            stem = "_".join([*Path(frame.source).parts, *frame.camera_words, f"{frame.number:06d}"])
        name, copy = stem, 1
        while name.casefold() in self._taken:  # memory sticks don't tell upper case from lower
            copy += 1
            name = f"{stem}-{copy}"
        self._taken.add(name.casefold())
        return name + self._suffix


def decoded(frames: Iterable[SomeFrame]) -> Iterator[tuple[SomeFrame, RgbImage]]:
    """Skips and reports what can't be read. It is an error if that is everything."""
    return read_ahead(frames, lambda frame: frame.image())


def read_ahead(
    frames: Iterable[SomeFrame], read: Callable[[SomeFrame], Content], skip_unreadable: bool = True
) -> Iterator[tuple[SomeFrame, Content]]:
    """Like `decoded`, for whatever `read` takes from each frame."""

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
        outcome = attempt(frame)  # here, since workers would take their turns out of order
        return lambda: outcome

    return _without_faults(ordered_map(lambda job: job(), map(job_for, frames)))


def _without_faults(outcomes: Iterable[Content | BadImage]) -> Iterator[Content]:
    faults: list[str] = []
    good = bad = 0
    for outcome in outcomes:
        if isinstance(outcome, BadImage):
            bad += 1
            if bad <= _NAMED_FAULTS:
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
