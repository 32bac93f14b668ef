"""Plain pictures, of which the user says only whether they show dock."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rumex_perception.arrays import size_of
from rumex_perception.leaves import Leaves
from rumex_perception.recordings import Field, decoded
from rumex_training.data.datasets import read_source
from rumex_training.labels.labels import LabelledImage, Labels

_NOTHING = Labels.of(Leaves.empty())
_MOST = 2000  # pictures, spread over the input, which may be a long bag


def dock_examples(paths: Sequence[Path]) -> list[LabelledImage]:
    """Whatever broad leaves they show are dock's."""
    return _pictures(paths, lambda whole: replace(_NOTHING, docks=(whole,)))


def not_dock_examples(paths: Sequence[Path]) -> list[LabelledImage]:
    """Whatever they show is no dock, however like one it looks."""
    return _pictures(paths, lambda whole: replace(_NOTHING, other_weeds=(whole,)))


def dock_free_ground(path: Path) -> list[LabelledImage]:
    """Pictures of grass, or a CVAT export that marks the other weeds in them."""
    if path.is_dir() and not any(path.rglob("*.xml")):
        return _pictures([path], lambda _: _NOTHING)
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
    for frame, image in decoded(frames[:: -(-len(frames) // _MOST)]):
        whole = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * size_of(image)
        pictures.append(LabelledImage(frame.source, label(whole), frame.image))
    return pictures
