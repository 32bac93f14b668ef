"""The file that a user saves from survey.html: which plants are dock, and which are not.

It is JSON Lines, with one mark on each line. A mark holds its plant's position and picture, and no
id or path. So it stays valid if the file or the survey is moved, and in any later survey.
"""

from __future__ import annotations

import base64
import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.documents import parse_json
from rumex_perception.errors import RumexError
from rumex_perception.files import new_file, protect_inputs
from rumex_perception.folders import cache_folder
from rumex_perception.imaging.photos import open_picture, rgb_pixels, write_photo
from rumex_perception.lessons import Example
from rumex_perception.species.learning import MOST_MARKS
from rumex_perception.validation import explain

logger = logging.getLogger(__name__)

Verdict = Literal["dock", "not dock"]
_Side = Annotated[int, Field(ge=1, le=8192)]
_Stamp = Annotated[float, Field(ge=0, lt=1e10)]
_Metres = Annotated[float, Field(ge=0, le=1e4)]
_Offset = Annotated[float, Field(ge=-100, le=100)]
_LONGEST_LINE = 32 * 10**6
_REMEDY = 'Give the file that "Save review" in survey.html saves.'


class Specimen(BaseModel, frozen=True, allow_inf_nan=False):
    """All that a mark says of its plant."""

    time: _Stamp
    offset: tuple[_Offset, _Offset]  # metres ahead of the robot at that time, and to its left
    degrees: tuple[float, float] | None  # longitude and latitude, if the survey had GNSS
    deviation: _Metres  # the position's standard deviation
    diameter: _Metres
    leaves: int = Field(ge=0)
    score: float = Field(ge=0, le=1)
    sightings: int = Field(ge=1)
    root: tuple[float, float]  # in fractions of the picture
    frame_size: tuple[_Side, _Side]  # of the frame that the picture was cut from
    picture: str  # a JPEG in Base64, with other plants painted out


class Mark(Specimen, frozen=True):
    verdict: Verdict

    def image(self) -> RgbImage:
        name = f"The picture of the plant that was marked at {self.time:.1f} s"
        try:
            jpeg = base64.b64decode(self.picture, validate=True)
        except ValueError:
            raise RumexError(f"{name} is damaged. {_REMEDY}") from None
        with open_picture(BytesIO(jpeg), name) as picture:
            return rgb_pixels(picture)

    def example(self) -> Example:
        image = self.image()
        root = np.clip(self.root, 0, 1) * size_of(image)
        return Example(image, self.verdict == "dock", root, self.frame_size)


class ReviewPictures(NamedTuple):
    dock: tuple[Path, ...]
    not_dock: tuple[Path, ...]


def read_marks(paths: Iterable[Path]) -> list[Mark]:
    """Where several files mark the same sighting of a plant, the last one counts."""
    marks = {_sighting_of(mark): mark for path in paths for mark in _marks_in(path)}
    return list(marks.values())


def marks_to_learn(marks: Sequence[Mark]) -> list[Mark]:
    """Those that a model will keep, so that no time is spent on looking at the others."""
    distinct = list({(mark.picture, mark.root): mark for mark in marks}.values())
    if len(distinct) > MOST_MARKS:
        logger.info("A model learns from the last %d of these %d marks.", MOST_MARKS, len(marks))
    return distinct[-MOST_MARKS:]


def review_pictures(paths: Iterable[Path]) -> ReviewPictures:
    """Writes the marks' pictures to the cache, for training. The same marks give the same paths.

    Training scales a picture as the detector would scale a frame, which would enlarge a crop. So
    each crop is padded to its frame's size by mirroring, which adds no other plant.
    """
    pictures: dict[Verdict, list[Path]] = {"dock": [], "not dock": []}
    for mark in read_marks(paths):
        name = hashlib.sha256(f"{mark.frame_size}{mark.picture}".encode()).hexdigest()[:16]
        path = cache_folder() / "reviewed" / f"{name}.jpg"
        if not path.exists():
            image = mark.image()
            missing = np.subtract(mark.frame_size[::-1], image.shape[:2]).clip(0)
            padding = [*zip(missing // 2, missing - missing // 2, strict=True), (0, 0)]
            with new_file(path, overwrite=True) as draft:
                write_photo(draft, np.pad(image, padding, "symmetric"))
        pictures[mark.verdict].append(path)
    return ReviewPictures(tuple(pictures["dock"]), tuple(pictures["not dock"]))


def _sighting_of(mark: Mark) -> tuple[float, ...]:
    """Rounded, since two releases or computers may differ in the last digits."""
    return tuple(round(value, 4) for value in (mark.time, *mark.offset))


def _marks_in(path: Path) -> Iterator[Mark]:
    if not path.is_file():
        raise RumexError(f"There is no review at {path}. {_REMEDY}")
    protect_inputs([path])
    count = 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
            if line.strip():
                count += 1
                yield _parse(line, f"{path}, line {number},")
    if not count:
        raise RumexError(f"{path} holds no marks. {_REMEDY}")


def _parse(line: bytes, place: str) -> Mark:
    try:
        return Mark.model_validate(parse_json(line, place))
    except RumexError as error:
        raise RumexError(f"{error} {_REMEDY}") from None
    except ValidationError as error:
        raise RumexError(f"{place} is not a mark. {_REMEDY} ({explain(error)})") from None
