"""Clutter that is not a living plant: fallen leaves, stones, boards and boxes."""

import cv2
import numpy as np
from numpy.random import Generator

from rumex_training.synthesis.blade import draw_blade, lit
from rumex_training.synthesis.noise import blend, hsv, log_uniform, shaded, smooth_noise
from rumex_training.synthesis.sprite import LENGTH, Sprite


def fallen_leaf(rng: Generator) -> Sprite:
    """A dry leaf, as from an oak or a beech."""
    brown = hsv(rng.uniform(15, 42), rng.uniform(0.15, 0.6), rng.uniform(0.35, 0.95))
    sprite = draw_blade(rng, brown, brown * 0.8, lobed=rng.random() < 0.7)
    stretch = rng.uniform(1, 1.8)
    return Sprite(cv2.resize(sprite.pixels, None, fx=1, fy=stretch), sprite.vein * (1, stretch))


def stray_object(rng: Generator) -> Sprite:
    """A smooth object, often with a seam that resembles a leaf's vein."""
    width, height = size = LENGTH + 8, int(LENGTH * rng.uniform(0.25, 1)) + 8
    mask = np.zeros((height, width), np.uint8)
    if rng.random() < 0.6:
        mask[4:-4, 4:-4] = 255
    else:
        turns = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(6, 16)))
        rim = (np.column_stack([np.cos(turns), np.sin(turns)]) * 0.47 + 0.5) * size
        cv2.fillPoly(mask, [rim.astype(np.int32)], 255, cv2.LINE_AA)
    hue = rng.uniform(20, 50) if rng.random() < 0.7 else rng.uniform(150, 380)
    paint = hsv(hue, rng.uniform(0, 0.6), rng.uniform(0.15, 0.95))
    grain = smooth_noise(rng, size, log_uniform(rng, 2, 20)) * rng.uniform(0, 0.1)
    color = shaded(np.full((height, width, 3), paint, np.float32), np.exp(grain))
    for _ in range(rng.integers(0, 4)):
        seam = np.zeros_like(mask)
        left, right = (height * rng.normal(0.5, 0.2, 2)).astype(int).tolist()
        cv2.line(seam, (0, left), (width, right), 255, int(rng.integers(1, 9)), cv2.LINE_AA)
        color = blend(color, paint * rng.uniform(0.4, 1.4), seam / np.float32(255))
    color = lit(rng, color, smooth_noise(rng, size, 45) * rng.uniform(0, 6))
    axis = np.column_stack([np.linspace(4, width - 4, 9), np.full(9, height / 2)])
    return Sprite(np.dstack([color, mask / np.float32(255)]), axis)
