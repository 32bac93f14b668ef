"""Finds and reads the photo that an annotation refers to."""

from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np

from rumex_perception.arrays import Floats, RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import (
    Reduced,
    Reduction,
    open_picture,
    orientation_of,
    read_photo,
    read_reduced,
)
from rumex_perception.imaging.provenance import DRAWING, mark_in, mark_of
from rumex_perception.recordings import Frame
from rumex_training.data.cvat.annotations import Annotation
from rumex_training.data.name_index import NameIndex
from rumex_training.data.storage import StoredFile, parts_of

# For each EXIF orientation that swaps width and height: whether x and y are then mirrored.
_SIDEWAYS = {5: (0, 0), 6: (1, 0), 7: (1, 1), 8: (0, 1)}


def locate(annotation: Annotation, folder: Path, index: NameIndex) -> Path:
    """Finds the image by name under `folder`. Of several matches, CVAT's usual place wins."""
    matches = index.best_matches(annotation.name)
    if len(matches) > 1:
        matches = [match for match in matches if mark_of(match) != DRAWING]
    if len(matches) > 1:
        for parent in (folder, folder / "images" / annotation.subset, folder / "images"):
            wanted = parts_of(str(parent / annotation.name))
            if usual := [match for match in matches if wanted in _spellings(match)]:
                return usual[0]
        raise RumexError(f"the image could be {matches[0]} or {matches[1]}; keep one")
    if not matches:
        raise RumexError(
            f"the image is missing; put it under {folder}, or export from CVAT with 'Save images'"
        )
    return matches[0]


def to_upright(file: StoredFile, labelled_size: Size) -> Floats | None:
    """Checks the labelled size, and returns any matrix needed to turn the labels upright.

    Photos are read upright, but some labelling tools ignore the EXIF rotation.
    """
    (width, height), orientation = _read_header(file)
    upright = (height, width) if orientation in _SIDEWAYS else (width, height)
    if labelled_size == upright:
        return None
    if labelled_size != (width, height):
        raise RumexError(
            f"it was labelled at {labelled_size[0]}x{labelled_size[1]}, but {file.path} is "
            f"{upright[0]}x{upright[1]}; use the image that was labelled"
        )
    reversed_axes = np.array(_SIDEWAYS[orientation], float)
    return np.column_stack([np.diag(1 - 2 * reversed_axes)[:, ::-1], reversed_axes * upright])


def read_stored_photo(file: StoredFile) -> RgbImage:
    return read_photo(_contents(file))


def stored_frame(file: StoredFile) -> Frame:
    def reduced(reduction: Reduction) -> Reduced:
        return read_reduced(_contents(file), reduction)

    image = partial(read_stored_photo, file)
    # Threads can't safely share an open zip.
    return Frame(str(file.path), None, image, None, reduced, sequential=bool(file.archive))


def _contents(file: StoredFile) -> Path | BytesIO:
    if file.archive is None:
        return file.path
    contents = BytesIO(file.read_bytes())
    contents.name = str(file.path)  # for error messages
    return contents


def _spellings(path: Path) -> tuple[tuple[str, ...], ...]:
    return parts_of(str(path)), parts_of(str(path.with_suffix("")))


def _read_header(file: StoredFile) -> tuple[Size, int]:
    with file.open() as stream, open_picture(stream, str(file.path)) as photo:
        if mark_in(photo.info) == DRAWING:
            raise RumexError(f"{file.path} is one of rumex's drawings; use the photo itself")
        return photo.size, orientation_of(photo)
