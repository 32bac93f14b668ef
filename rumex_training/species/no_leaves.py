"""Things that are no living leaf, shown to the second look as if a detector had fired on them.

A detector that was trained on generated flowers never mistakes those, yet it does mistake real
ones. So these examples can't come from its own mistakes.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import RgbImage
from rumex_perception.leaves import Leaves
from rumex_training.labels.labels import LabelledImage, leaf_around
from rumex_training.synthesis import clutter
from rumex_training.synthesis.canvas import Canvas
from rumex_training.synthesis.ground import photographed
from rumex_training.synthesis.noise import hsv, log_uniform
from rumex_training.synthesis.sprite import Sprite, lay

_SIDE = 288
_GREEN = hsv(92, 0.58, 0.52)


def clutter_as_leaves(
    rng: Generator, count: int, close_ups: Sequence[LabelledImage]
) -> Iterator[tuple[RgbImage, Leaves]]:
    """Each picture has one object on real grass, and a leaf's box on that object."""
    kinds = _flower, _flower, clutter.fallen_leaf, clutter.machine_part, clutter.stray_object
    for number in range(count):
        canvas = Canvas(photographed(rng, close_ups, (_SIDE, _SIDE), 1, _GREEN).picture)
        length, angle = log_uniform(rng, 50, 200), rng.uniform(0, 2 * np.pi)
        base = (_SIDE - length * np.array([np.cos(angle), np.sin(angle)])) / 2
        patch = lay(rng, kinds[number % len(kinds)](rng), base, angle, length)
        canvas.paste(rng, patch)
        image = (canvas.picture.clip(0, 1) * 255).astype(np.uint8)
        yield image, leaf_around(patch.vein, patch.vein[::2])


def _flower(rng: Generator) -> Sprite:
    """Yellow, white or pink, and seen from the side it is as oval as a leaf."""
    petals = hsv(rng.choice([50, 55, 330]), rng.choice([0.05, rng.uniform(0.3, 0.9)]), 1)
    sprite, squash = clutter.flower(rng, petals), rng.uniform(0.45, 1)
    return Sprite(cv2.resize(sprite.pixels, None, fx=1, fy=squash), sprite.vein * (1, squash))
