"""Pseudo-labels the leaves in pictures that have only whole-dock boxes, or came with --dock."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from rumex_perception.arrays import Bools, Floats, RgbImage, size_of
from rumex_perception.imaging.resampling import rescale
from rumex_training.adaptation.consensus import Consensus
from rumex_training.adaptation.labeller import Allowance, Labeller
from rumex_training.adaptation.pseudo_labels import Thresholds
from rumex_training.adaptation.scale import median_leaf_length
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.recipe import Recipe

logger = logging.getLogger(__name__)


def lacks_leaves(entry: LabelledImage) -> bool:
    return bool(entry.labels.docks) and not len(entry.labels.leaves)


def find_in_boxes(
    entries: Sequence[LabelledImage], labeller: Labeller, recipe: Recipe, allowance: Allowance
) -> dict[int, Consensus]:
    """The leaves inside the dock boxes, by entry index, for as many entries as time allows."""
    rows = [row for row, entry in enumerate(entries) if lacks_leaves(entry)]
    if not rows:
        return {}
    sample = (entries[row].read() for row in np.random.default_rng(0).permutation(rows))
    length = median_leaf_length(labeller, sample, recipe.most_pixels)
    pictures = _ScaledPictures([entries[row] for row in rows], length, recipe.most_pixels)
    found = labeller.of_any_species().label(pictures, 1, allowance)
    boxed = {}
    for index, (leaves, agreement) in found.items():
        leaves = leaves.transformed(np.eye(2, 3) / pictures.scales[index])
        inside = _contains(entries[rows[index]].labels.docks, leaves.center).any(axis=0)
        boxed[rows[index]] = Consensus(leaves, agreement).rows(np.asarray(inside))
    return boxed


def with_leaves(
    entries: Sequence[LabelledImage], found: dict[int, Consensus], recipe: Recipe
) -> list[LabelledImage]:
    """Adds the leaves in `found` to their entries as pseudo-labels.

    A boxed picture without a confident leaf is dropped, since it would teach only background. It is
    kept if the student imitates the teacher, which needs no labels.
    """
    labelled = [entry for entry in entries if not lacks_leaves(entry)]
    if found:
        thresholds = Thresholds.of_field(found.values(), recipe.teacher)
        for row, consensus in found.items():
            if len((pseudo := thresholds.pseudo_labels(consensus)).counted):
                labelled.append(replace(entries[row], labels=_joined(entries[row].labels, pseudo)))
        boxed = sum(map(lacks_leaves, entries))
        taught = len(labelled) - (len(entries) - boxed)
        logger.info("Found leaves to teach in %d of %d pictures of whole docks.", taught, boxed)
    if recipe.foundation.imitation:
        kept = {entry.read for entry in labelled}
        labelled += [entry for entry in entries if entry.read not in kept]
    return labelled


def _joined(boxes: Labels, pseudo: Labels) -> Labels:
    """Merges pseudo-labels with boxes. A box without a confident leaf stays an ignore region."""
    has_leaf = map(any, _contains(boxes.docks, pseudo.counted.center))
    docks = tuple(dock for dock, done in zip(boxes.docks, has_leaf, strict=True) if not done)
    return replace(pseudo, docks=docks, other_weeds=boxes.other_weeds)


def _contains(polygons: Sequence[Floats], points: Floats) -> Bools:
    """Which polygons contain which points, with one row per polygon and one column per point."""
    inside = [
        [cv2.pointPolygonTest(polygon, point, False) >= 0 for point in points.tolist()]
        for polygon in (each.astype(np.float32) for each in polygons)
    ]
    return np.array(inside, bool).reshape(len(polygons), len(points))


class _ScaledPictures(Sequence[RgbImage]):
    """The pictures at the teacher's scale. They are read lazily, since there may be thousands."""

    def __init__(self, entries: Sequence[LabelledImage], leaf: float | None, pixels: int) -> None:
        self._entries, self._leaf, self._pixels = entries, leaf, pixels
        self.scales: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        image = self._entries[index].read()
        side = math.sqrt(math.prod(size_of(image)))
        wanted = Labeller.scale_for(self._leaf and self._leaf * side, 1)
        self.scales[index] = min(wanted, math.sqrt(self._pixels) / side)
        return rescale(image, self.scales[index])
