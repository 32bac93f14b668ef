"""Grows the plants that are mistaken for dock: rosettes, creeping patches and their flowers."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats
from rumex_training.synthesis import weed_leaves
from rumex_training.synthesis.canvas import Canvas
from rumex_training.synthesis.clutter import flower
from rumex_training.synthesis.sprite import Sprite, lay
from rumex_training.synthesis.wear import worn

_YELLOW, _WHITE, _PINK = (0.95, 0.8, 0.1), (0.92, 0.92, 0.88), (0.8, 0.45, 0.65)
_DISTINCT_LEAVES = 4  # the others are bent copies, since drawing a leaf is slow


class Species(NamedTuple):
    draw_leaf: weed_leaves.DrawLeaf
    share: float  # of all weeds
    length: tuple[float, float]  # of its leaves, in dock leaves
    whorls: tuple[int, int]  # one is a rosette, and many are a creeping patch
    leaves: tuple[int, int]  # of a whorl
    petals: tuple[float, float, float] | None = None


SPECIES = (
    Species(weed_leaves.greater_plantain, 0.24, (0.7, 1.5), (1, 1), (3, 12)),
    Species(weed_leaves.ribwort_plantain, 0.14, (0.9, 1.7), (1, 1), (6, 24)),
    Species(weed_leaves.dandelion, 0.2, (0.7, 1.5), (1, 1), (4, 18), _YELLOW),
    Species(weed_leaves.thistle, 0.05, (0.7, 1.4), (1, 1), (5, 14)),
    Species(weed_leaves.daisy, 0.08, (0.35, 0.9), (1, 3), (6, 14), _WHITE),
    Species(weed_leaves.nettle, 0.06, (0.4, 1), (2, 6), (4, 4)),
    Species(weed_leaves.chickweed, 0.05, (0.25, 0.7), (6, 18), (4, 4)),
    Species(weed_leaves.clover_leaflet, 0.11, (0.25, 0.9), (4, 18), (3, 3), _PINK),
    Species(weed_leaves.mallow, 0.07, (0.4, 1), (3, 12), (1, 1)),
)


def grow_weed(
    rng: Generator, canvas: Canvas, root: Floats, green: Floats, dock_leaf: float
) -> Floats:
    """Draws a random weed, and returns its outline. `dock_leaf` is a dock leaf's length."""
    species = SPECIES[rng.choice(len(SPECIES), p=[each.share for each in SPECIES])]
    # Weeds are worn too, or damage alone would tell a dock.
    sprites = [species.draw_leaf(rng, green) for _ in range(_DISTINCT_LEAVES)]
    sprites = [worn(rng, sprite) if rng.random() < 0.25 else sprite for sprite in sprites]
    length, whorls = dock_leaf * rng.uniform(*species.length), _between(rng, species.whorls)
    hubs = root + rng.normal(0, 0.6 * length * np.sqrt(whorls - 1), (whorls, 2))
    tips = [
        _whorl(rng, canvas, sprites, hub, length, _between(rng, species.leaves)) for hub in hubs
    ]
    for _ in range(rng.poisson(0.7) if species.petals else 0):
        place, size = root + rng.normal(0, 0.5 * length, 2), dock_leaf * rng.uniform(0.2, 0.45)
        canvas.paste(rng, lay(rng, flower(rng, np.array(species.petals)), place, 0, size))
    around = np.vstack([*tips, hubs])[:, None] + 0.15 * length * np.vstack([np.eye(2), -np.eye(2)])
    return cv2.convexHull(around.reshape(-1, 2).astype(np.float32))[:, 0].astype(float)


def _whorl(
    rng: Generator, canvas: Canvas, sprites: list[Sprite], hub: Floats, length: float, count: int
) -> Floats:
    """Lays leaves around one point, the longest first, and returns their tips."""
    is_rosette = count > 4
    turn = 2.4 if is_rosette else 2 * np.pi / count  # the golden angle, or evenly
    bearings = rng.uniform(0, 7) + turn * np.arange(count) + rng.normal(0, 0.2, count)
    lengths = length * np.sort(rng.uniform(0.45 if is_rosette else 0.8, 1.1, count))[::-1]
    tips = []
    for bearing, own_length in zip(bearings, lengths, strict=True):
        patch = lay(rng, sprites[rng.integers(len(sprites))], hub, bearing, own_length)
        canvas.paste(rng, patch)
        tips.append(patch.vein[-1])
    return np.array(tips)


def _between(rng: Generator, ends: tuple[int, int]) -> int:
    return int(rng.integers(*ends, endpoint=True))
