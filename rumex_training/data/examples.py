"""Unannotated pictures that the user has sorted into dock and not dock, by folder or by a mark."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.imaging.photos import read_photo
from rumex_perception.leaves import Leaves
from rumex_perception.lessons import Example, picture_key
from rumex_perception.recordings import Field, Frame, decoded
from rumex_perception.survey.review import read_marks, review_pictures
from rumex_training.data.datasets import read_source
from rumex_training.labels.labels import LabelledImage, Labels

_NO_LABELS = Labels.of(Leaves.empty())
_MAX_PICTURES = 2000  # a longer input, such as a bag, is subsampled evenly


@dataclass(frozen=True, eq=False)
class SortedPicture:
    is_dock: bool
    labelled: LabelledImage  # what the network trains on
    example: Callable[[], Example]  # what the second look learns from, and the gate judges
    key: str  # of the example's picture
    is_mark: bool = False
    time: float | None = None  # in seconds; a photo has none
    recording: str = ""  # the photo, video or bag; a mark has none


def sorted_pictures(dock: Sequence[Path], not_dock: Sequence[Path]) -> list[SortedPicture]:
    return [
        SortedPicture(
            is_dock,
            LabelledImage(frame.source, _whole_picture(image, is_dock), frame.image),
            partial(_example_of, frame, is_dock),
            picture_key(image),
            time=None if (stamp := frame.stamp) is None else stamp / 1e9,
            recording=frame.source,
        )
        for is_dock, paths in ((True, dock), (False, not_dock))
        for frame, image in _frames_in(paths)
    ]


def marked_pictures(reviews: Sequence[Path]) -> list[SortedPicture]:
    """The reviews' marks, in the order of the drive."""
    padded = review_pictures(reviews)
    files = {True: iter(padded.dock), False: iter(padded.not_dock)}
    pictures = []
    for mark in read_marks(reviews):
        example = mark.example()
        file, key = next(files[example.is_dock]), picture_key(example.image)
        labels = _whole_picture(read_photo(file), example.is_dock)
        labelled = LabelledImage(file.name, labels, partial(read_photo, file))
        pictures.append(
            SortedPicture(example.is_dock, labelled, mark.example, key, True, mark.time)
        )
    return sorted(pictures, key=lambda picture: picture.time or 0)


def dock_free_ground(path: Path) -> list[LabelledImage]:
    """Reads backgrounds: a folder of grass pictures, or a CVAT export's images without dock."""
    if path.is_dir() and not any(path.rglob("*.xml")):
        return [
            LabelledImage(each.source, _NO_LABELS, each.image) for each, _ in _frames_in([path])
        ]
    return [
        image
        for image in read_source(path).train
        if not len(image.labels.leaves) and not image.labels.docks
    ]


def _whole_picture(image: RgbImage, is_dock: bool) -> Labels:
    """One box around the picture, so that any broad leaf in it counts as dock, or none does."""
    box = (np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * size_of(image),)
    return replace(_NO_LABELS, docks=box) if is_dock else replace(_NO_LABELS, other_weeds=box)


def _example_of(frame: Frame, is_dock: bool) -> Example:
    return Example(frame.image(), is_dock)


def _frames_in(paths: Sequence[Path]) -> Iterator[tuple[Frame, RgbImage]]:
    if paths:
        # Sorted by camera, since a stride over interleaved cameras could hit only one of them.
        frames = sorted(Field.open(paths), key=lambda frame: frame.camera)
        yield from decoded(frames[:: -(-len(frames) // _MAX_PICTURES)])
