"""Adds damage to leaves, so that a detector learns not to see a damaged leaf as several."""

import cv2
import numpy as np
from numpy.random import Generator

from rumex_training.synthesis.noise import blend, hsv, shaded, smooth_noise
from rumex_training.synthesis.sprite import LENGTH, Sprite


def worn(rng: Generator, sprite: Sprite) -> Sprite:
    """Returns the sprite torn, creased and blotched. The vein stays where it is."""
    height, width = sprite.pixels.shape[:2]
    size = width, height
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    across = (y + 0.5 - np.interp(x[0], *sprite.vein.T)).astype(np.float32)

    displacement = (np.abs(across) / 18).clip(0, 1) * rng.uniform(1, 5.5)
    dx, dy = (smooth_noise(rng, size, rng.uniform(14, 35)) * displacement for _ in range(2))
    pixels = cv2.remap(sprite.pixels, x + dx, y + dy, cv2.INTER_LINEAR)
    color, alpha = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB), pixels[..., 3]

    light = np.tanh(across / 1.5) * rng.normal(0, 0.12)  # the two halves face different ways
    for _ in range(rng.integers(0, 3)):
        turn, middle = rng.normal(0, 0.7), sprite.vein[rng.integers(2, 7)]
        side = (x - middle[0]) * np.cos(turn) + (y - middle[1]) * np.sin(turn) + 2 * dx
        light += (
            np.tanh(side / rng.uniform(1.5, 8)) * np.exp(-np.abs(side) / 40) * rng.normal(0, 0.17)
        )
    light += smooth_noise(rng, size, rng.uniform(7, 22)) * rng.uniform(0, 0.13)

    value = float(np.median(color[..., 1][alpha > 0.5])) * rng.uniform(0.75, 1.3)
    stain = hsv(rng.uniform(5, 65), rng.uniform(0.4, 0.75), value)
    blotches = smooth_noise(rng, size, LENGTH / 3) + 0.45 * smooth_noise(rng, size, 5)
    color = blend(color, stain, (blotches - rng.uniform(-0.2, 1.8)).clip(0, 0.8))
    return Sprite(np.dstack([shaded(color, np.exp(light)), alpha]), sprite.vein)
