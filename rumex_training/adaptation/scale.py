"""Estimates a field's leaf size without labels, and chooses an input size to suit it."""

import math
from collections.abc import Iterable
from itertools import islice

import numpy as np

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.detector import Detector
from rumex_perception.imaging.letterbox import padded
from rumex_perception.imaging.region import Window
from rumex_perception.inference.model import ModelInfo
from rumex_training.adaptation.labeller import Labeller
from rumex_training.recipe import Recipe

_TRIAL_SCALES = (1.0, 0.6, 0.36)  # fractions of the largest scale that the input may have
_MIN_FRAMES, _MAX_FRAMES = 6, 16
_MIN_LEAF_SCORE = 0.3  # a leaf's weight is the square of its score's excess over this
# The total weight at which sampling stops, and the total below which there is no estimate.
_ENOUGH_WEIGHT, _MIN_WEIGHT = 4.0, 0.1


def median_leaf_length(
    labeller: Labeller, images: Iterable[RgbImage], most_pixels: int
) -> float | None:
    """The weighted median leaf length, as a fraction of the square root of a picture's area.

    It is None if hardly any leaf is found. A network misses leaves that are too small or too large
    for it, so several scales are tried.
    """
    lengths, weights = np.zeros(0), np.zeros(0)
    for frame_count, image in enumerate(islice(images, _MAX_FRAMES), start=1):
        side = math.sqrt(math.prod(size_of(image)))
        for fraction in _TRIAL_SCALES:
            scale = fraction * min(math.sqrt(most_pixels) / side, 1)
            leaves = labeller.of_any_species().find(image, scale).above(_MIN_LEAF_SCORE)
            lengths = np.append(lengths, leaves.length / side)
            weights = np.append(weights, (leaves.score - _MIN_LEAF_SCORE) ** 2)
        if frame_count >= _MIN_FRAMES and weights.sum() > _ENOUGH_WEIGHT:
            break
    if weights.sum() < _MIN_WEIGHT:
        return None
    # Weighting by length keeps small clutter from outnumbering the docks.
    order, weights = np.argsort(lengths), weights * lengths
    return float(lengths[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def reported_leaf_length(detector: Detector, images: Iterable[RgbImage]) -> float | None:
    """The median length of the leaves that the detector reports, in its input's pixels."""
    lengths = [
        length * detector.letterbox(image).scale
        for image in images
        for length in detector.detect(image).length
    ]
    return float(np.median(lengths)) if lengths else None


def input_size_for(frame: Size, median_leaf: float | None, info: ModelInfo, recipe: Recipe) -> Size:
    """An input size with the frame's aspect ratio, rescaled only as far as the leaves need."""
    if recipe.input_size != info.input_size or recipe.median_leaf is None:
        return recipe.input_size
    area = math.prod(frame)
    scale = min(info.letterbox(Window(0, 0, *frame)).scale, 1)
    if median_leaf is not None:
        lowest, highest = np.divide(recipe.median_leaf, median_leaf * math.sqrt(area))
        affordable = max(math.sqrt(recipe.most_pixels / area), scale)
        scale = min(float(np.clip(scale, lowest, highest)), affordable, 1)
    return padded(frame[0] * scale, frame[1] * scale)
