"""Unannotated pictures that the user has sorted into dock and not dock."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rumex_perception.arrays import size_of
from rumex_perception.leaves import Leaves
from rumex_perception.recordings import Field, decoded
from rumex_training.data.datasets import read_source
from rumex_training.labels.labels import LabelledImage, Labels

_NO_LABELS = Labels.of(Leaves.empty())
_MAX_PICTURES = 2000  # a longer input, such as a bag, is subsampled evenly


def dock_examples(paths: Sequence[Path]) -> list[LabelledImage]:
    """Labels each whole picture as a dock box, so that any broad leaf in it counts as dock."""
    return _pictures(paths, lambda whole: replace(_NO_LABELS, docks=(whole,)))


def not_dock_examples(paths: Sequence[Path]) -> list[LabelledImage]:
    """Labels each whole picture as another weed, however much it resembles dock."""
    return _pictures(paths, lambda whole: replace(_NO_LABELS, other_weeds=(whole,)))


def dock_free_ground(path: Path) -> list[LabelledImage]:
    """Reads backgrounds: a folder of grass pictures, or a CVAT export's images without dock."""
    if path.is_dir() and not any(path.rglob("*.xml")):
        return _pictures([path], lambda _: _NO_LABELS)
    return [
        image
        for image in read_source(path).train
        if not len(image.labels.leaves) and not image.labels.docks
    ]


def _pictures(paths: Sequence[Path], label: Callable[[np.ndarray], Labels]) -> list[LabelledImage]:
    if not paths:
        return []
    # Sorted by camera, since a stride over interleaved cameras could hit only one of them.
    frames = sorted(Field.open(paths), key=lambda frame: frame.camera)
    pictures = []
    for frame, image in decoded(frames[:: -(-len(frames) // _MAX_PICTURES)]):
        whole = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * size_of(image)
        pictures.append(LabelledImage(frame.source, label(whole), frame.image))
    return pictures
