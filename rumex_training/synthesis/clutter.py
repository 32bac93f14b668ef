"""Clutter that is no living leaf: fallen leaves, stones, boards, flowers and machine parts."""

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats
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
    return Sprite(np.dstack([color, mask / np.float32(255)]), _axis(width, height))


def flower(rng: Generator, petals: Floats) -> Sprite:
    """A head of narrow petals from above, often with a yellow middle."""
    side = LENGTH + 8
    x, y = np.indices((side, side), np.float32) - side / 2
    radius, turn = np.hypot(x, y) / (LENGTH / 2), np.arctan2(y, x)
    rays = np.abs(np.sin(turn * rng.integers(3, 16))) + 0.3 * smooth_noise(rng, (side, side), 9)
    color = shaded(np.full((side, side, 3), petals, np.float32), 0.8 + 0.2 * rays)
    color = blend(color, hsv(50, 0.9, 0.85), (rng.uniform(0, 0.4) - radius) * 20)
    alpha = ((0.75 + 0.2 * rays - radius) * 20).clip(0, 1)
    return Sprite(np.dstack([color, alpha]).astype(np.float32), _axis(side, side))


def machine_part(rng: Generator) -> Sprite:
    """An arm, a bar or a blade of wood, metal or plastic, with a lit edge and bolts."""
    width, height = size = LENGTH + 8, int(LENGTH * rng.uniform(0.1, 0.4)) + 8
    taper, bevel = rng.uniform(0, 0.4) * (height - 8), rng.uniform(0, 30)
    corners = [
        (4, 4),
        (width - 4 - bevel, 4 + taper),
        (width - 4, height - 4 - taper),
        (4, height - 4),
    ]
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [np.array(corners, np.int32)], 255, cv2.LINE_AA)
    is_wood = rng.random() < 0.5
    hue = rng.uniform(20, 50) if is_wood else rng.uniform(0, 360)
    paint = hsv(hue, rng.uniform(0.1, 0.5) if is_wood else rng.random() ** 3, rng.uniform(0.15, 1))
    grain = cv2.resize(smooth_noise(rng, (6, height), 1.5), size) * rng.uniform(0, 0.15) * is_wood
    edge = np.linspace(rng.uniform(0.2, 0.8), rng.uniform(0.2, 0.8), width) * height
    side_face = (np.arange(height)[:, None] > edge) * rng.normal(0, 0.4)
    color = shaded(np.full((height, width, 3), paint, np.float32), np.exp(grain + side_face))
    for x in rng.uniform(10, width - 20, rng.integers(0, 4)):
        bolt = [rng.uniform(0.05, 0.8)] * 3
        cv2.circle(color, (int(x), height // 2), int(rng.integers(1, 4)), bolt, cv2.FILLED)
    return Sprite(np.dstack([color, mask / np.float32(255)]), _axis(width, height))


def _axis(width: int, height: int) -> Floats:
    return np.column_stack([np.linspace(4, width - 4, 9), np.full(9, height / 2)])
