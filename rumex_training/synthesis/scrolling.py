"""Drawn scenes that scroll past, as under a robot, for trying the tools without one.

They have exact labels but no camera and no poses. The `drive` package simulates those.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_training.labels.labels import Labels
from rumex_training.labels.visibility import clip_to_frame
from rumex_training.synthesis.scene import draw_scene

_SIZE = (640, 480)
_LEAF_LENGTH = 160
_FRAMES_A_STRIP = 6
_WHITE_BALANCE = np.diag([0.72, 0.6, 0.42])  # dim and warm, like an L515 under a robot


def scrolling_scenes(frames: int, seed: int = 0) -> Iterator[RgbImage]:
    return (image for image, _ in labelled_scrolling_scenes(frames, seed))


def labelled_scrolling_scenes(frames: int, seed: int = 0) -> Iterator[tuple[RgbImage, Labels]]:
    rng, (width, height) = np.random.default_rng(seed), _SIZE
    advance = height // 2
    for first in range(0, frames, _FRAMES_A_STRIP):
        size = (width, height + advance * (_FRAMES_A_STRIP - 1))
        # A plant at every advance, so that even a few frames have enough of them to judge by.
        rows = np.arange(0.5, _FRAMES_A_STRIP + 1) * advance
        roots = np.column_stack([rng.uniform(0.2, 0.8, len(rows)) * width, rows])
        strip, labels = draw_scene(rng, size, roots=roots, leaf_length=_LEAF_LENGTH)
        for step in range(min(_FRAMES_A_STRIP, frames - first)):
            view = strip[step * advance :][:height]
            seen = labels.transformed(np.array([[1.0, 0, 0], [0, 1, -step * advance]]))
            yield cv2.blur(cv2.transform(view, _WHITE_BALANCE), (1, 3)), clip_to_frame(seen, _SIZE)
