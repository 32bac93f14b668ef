"""Leaf sprites, and the warp that places a sprite and its vein in a scene."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Raster
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import axes_along
from rumex_training.synthesis.noise import wiggle

LENGTH = 128  # the length of every sprite's blade, in the sprite's pixels


@dataclass(frozen=True)
class Sprite:
    """A blade that points along +x."""

    pixels: Raster  # RGBA, 0 to 1
    vein: Floats  # from base to tip


@dataclass(frozen=True)
class Patch:
    """A sprite in the scene's pixels."""

    window: Window
    pixels: Raster
    vein: Floats


def lay(rng: Generator, sprite: Sprite, base: Floats, angle: float, length: float) -> Patch:
    """Bend and skew the sprite by two shears, each exactly invertible, then put it at `base`."""
    height, width = sprite.pixels.shape[:2]
    stops = np.linspace(-1, 2, 96)
    bend = rng.normal(0, 0.17) * stops * (stops - 1) + rng.normal(0, 0.012) * wiggle(
        rng, stops, 1.5
    )
    skew, stretch = rng.normal(0, 0.13), rng.uniform(0.85, 1.15)
    axes = axes_along(angle)
    axes[1] *= rng.choice([-stretch, stretch])
    origin = sprite.vein[0]

    def to_scene(points: Floats) -> Floats:
        along, across = ((points - origin) / LENGTH).T
        along = along + skew * across
        across = across + np.interp(along, stops, bend)
        return base + length * np.column_stack([along, across]) @ axes

    rim = to_scene(np.array([(x, y) for x in np.linspace(0, width, 7) for y in (0, height)]))
    left, top = np.floor(rim.min(axis=0)).astype(int).tolist()
    right, bottom = np.ceil(rim.max(axis=0)).astype(int).tolist()
    x, y = np.arange(left, right) + 0.5 - base[0], np.arange(top, bottom)[:, None] + 0.5 - base[1]
    inverse = np.linalg.inv(axes) / length
    along, across = (x * inverse[0, axis] + y * inverse[1, axis] for axis in range(2))
    across = across - np.interp(along, stops, bend)
    along = along - skew * across
    pixels = cv2.remap(
        cv2.GaussianBlur(sprite.pixels, (0, 0), max(0.35 * LENGTH / length, 0.1)),
        (along * LENGTH + origin[0] - 0.5).astype(np.float32),
        (across * LENGTH + origin[1] - 0.5).astype(np.float32),
        cv2.INTER_LINEAR,
    )
    return Patch(Window(left, top, right - left, bottom - top), pixels, to_scene(sprite.vein))
