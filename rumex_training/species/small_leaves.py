"""Scenes that teach what a small leaf is.

A leaf of 30 px shows no species. But seen from far away it is a large leaf, and so probably a
dock's, and among coarse grass it is a small one, such as a daisy's.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.imaging.resampling import rescale
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.synthesis import draw_scene
from rumex_training.synthesis.cutouts import Cutouts

_CLOSE_SCENES = 3  # for each distant one, which holds more plants
_WEEDY_SHARE = 0.25  # of the distant scenes


def near_and_far_scenes(
    rng: Generator, count: int, cutouts: Cutouts, close_ups: Sequence[LabelledImage]
) -> Iterator[tuple[RgbImage, Labels]]:
    """`count` distant scenes, and close ones whose ground may be one of the `close_ups`."""
    for _ in range(count):
        yield _distant(rng, cutouts)
        for _ in range(_CLOSE_SCENES):
            yield draw_scene(
                rng,
                (320, 320),
                cutouts,
                grounds=[close_ups],
                roots=np.zeros((0, 2)),
                leaf_length=rng.uniform(80, 140),
                weed_scale=rng.uniform(0.25, 0.5),
            )


def _distant(rng: Generator, cutouts: Cutouts) -> tuple[RgbImage, Labels]:
    weed_scale = 1.0 if rng.random() < _WEEDY_SHARE else None
    image, labels = draw_scene(rng, (640, 640), cutouts, leaf_length=70, weed_scale=weed_scale)
    scale = rng.uniform(0.3, 0.5)
    small = rescale(image, scale)
    soft = cv2.resize(
        rescale(small, rng.uniform(0.5, 1)), size_of(small), None, 0, 0, cv2.INTER_CUBIC
    )
    return soft, labels.transformed(scale * np.eye(2, 3))
