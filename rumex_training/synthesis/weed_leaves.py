"""Draws the leaves of the weeds that are mistaken for dock, each with what tells it apart."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Raster
from rumex_training.synthesis.blade import draw_blade, lit
from rumex_training.synthesis.noise import blend, smooth_noise, wiggle
from rumex_training.synthesis.sprite import LENGTH, Sprite

DrawLeaf = Callable[[Generator, Floats], Sprite]  # takes the plant's green

_ALONG = np.linspace(0, 1, 240)  # from the base to the tip
_MARGIN, _BITS = 8, 3  # pixels around a sprite; bits of sub-pixel precision in OpenCV's drawing


def greater_plantain(rng: Generator, green: Floats) -> Sprite:
    """A broad oval on a wide stalk, whose veins all run from the base to the tip."""
    stalk = rng.uniform(0.1, 0.4)
    blade = _oval(((_ALONG - stalk) / (1 - stalk)).clip(0), rng.uniform(0.5, 0.8), 0.55)
    ripple = 1 + rng.uniform(0, 0.06) * wiggle(rng, _ALONG, 5)
    width = np.maximum(blade * ripple * (1 - stalk) * rng.uniform(0.26, 0.42), _stalk(stalk, 0.03))
    return _painted(rng, green, _mirrored(width), _parallel_veins(rng, width), ribbed=True)


def ribwort_plantain(rng: Generator, green: Floats) -> Sprite:
    """A narrow lance with parallel veins."""
    width = _oval(_ALONG, rng.uniform(1, 1.6), rng.uniform(0.7, 1)) * rng.uniform(0.06, 0.15)
    width = np.maximum(width, _stalk(0.4, 0.015))
    return _painted(rng, green, _mirrored(width), _parallel_veins(rng, width), ribbed=True)


def dandelion(rng: Generator, green: Floats) -> Sprite:
    """Widest near the tip, with teeth that point back. Shallow ones make it a cat's ear."""
    envelope = _oval(_ALONG, rng.uniform(0.9, 1.6), rng.uniform(0.4, 0.7)) * rng.uniform(0.1, 0.2)
    depth, teeth, end_lobe = rng.uniform(0.2, 0.85), rng.uniform(4, 8), rng.uniform(0.6, 0.85)
    sides = []
    for _ in range(2):
        saw = (_ALONG * teeth + 0.2 * wiggle(rng, _ALONG, 2)) % 1
        cut = depth * saw ** rng.uniform(0.5, 1.2) * (end_lobe > _ALONG)
        sides.append(np.maximum(envelope * (1 - cut), _stalk(0.5, 0.018)))
    return _painted(rng, green, _mirrored(*sides), _pinnate_veins(rng, envelope * (1 - depth)))


def thistle(rng: Generator, green: Floats) -> Sprite:
    return draw_blade(rng, green, green * 1.3, lobed=True)


def daisy(rng: Generator, green: Floats) -> Sprite:
    """A spoon: a round end that narrows into a flat stalk."""
    width = _oval(_ALONG, rng.uniform(1.4, 2.6), 0.45) * rng.uniform(0.17, 0.28)
    width *= 1 - rng.uniform(0, 0.12) * np.abs(np.sin(_ALONG * rng.uniform(15, 25)))
    width = np.maximum(width, _stalk(0.5, 0.04))
    return _painted(rng, green, _mirrored(width), [_MIDRIB * rng.uniform(0.5, 0.9)])


def nettle(rng: Generator, green: Floats) -> Sprite:
    """A pointed heart with a saw's edge."""
    envelope = _oval(_ALONG, rng.uniform(0.3, 0.5), rng.uniform(0.8, 1.2)) * rng.uniform(0.25, 0.45)
    width = envelope * (1 - rng.uniform(0.12, 0.25) * (-_ALONG * rng.uniform(8, 15) % 1))
    return _painted(rng, green, _mirrored(width), _pinnate_veins(rng, envelope), ribbed=True)


def chickweed(rng: Generator, green: Floats) -> Sprite:
    """A small, smooth and pointed oval."""
    width = _oval(_ALONG, rng.uniform(0.5, 0.7), rng.uniform(0.7, 1)) * rng.uniform(0.25, 0.38)
    return _painted(rng, green * 1.15, _mirrored(width), [_MIDRIB * 0.8])


def clover_leaflet(rng: Generator, green: Floats) -> Sprite:
    """A smooth oval with fine straight veins, and often a pale chevron."""
    width = _oval(_ALONG, rng.uniform(0.6, 1), rng.uniform(0.35, 0.6)) * rng.uniform(0.26, 0.46)
    sprite = _painted(rng, green, _mirrored(width), [_MIDRIB])
    rows, columns = np.indices(sprite.pixels.shape[:2], np.float32)
    slanted = (columns - _MARGIN + np.abs(rows - rows.mean()) * rng.uniform(0.5, 1)) / LENGTH
    chevron = np.exp(-(((slanted - rng.uniform(0.45, 0.65)) / 0.06) ** 2)) * rng.uniform(-0.3, 0.7)
    hatching = 0.05 * np.sin((2 * (columns - _MARGIN) - LENGTH * slanted) * 1.1)
    color = blend(sprite.pixels[..., :3].copy(), green[[1, 1, 1]] * 1.35, chevron + hatching)
    return Sprite(np.dstack([color, sprite.pixels[..., 3]]), sprite.vein)


def mallow(rng: Generator, green: Floats) -> Sprite:
    """Round and scalloped, with veins that fan out, as ground ivy and coltsfoot are too."""
    turns = np.linspace(-1, 1, 240) * rng.uniform(2.6, 3.05)
    radius = 0.5 + 0.12 * np.cos(turns) + rng.uniform(0, 0.06) * np.cos(turns * rng.uniform(4, 7))
    radius *= 1 - rng.uniform(0.04, 0.14) * (1 - np.abs(np.sin(turns * rng.uniform(5, 12))))
    rim = 0.9 * radius[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
    hub = np.array([0.38, 0])
    veins = [hub + np.outer((0, 0.9), point) for point in rim[15 :: rng.integers(26, 42)]]
    return _painted(rng, green, hub + np.vstack([rim, (0, 0)]), veins, ribbed=True)


_MIDRIB = np.array([(0.0, 0), (1, 0)])


def _oval(along: Floats, base_taper: float, tip_taper: float) -> Floats:
    """Half-widths that peak at 1. A larger taper makes that end more pointed."""
    profile = along**base_taper * (1 - along) ** tip_taper
    return np.asarray(profile / profile.max())


def _stalk(length: float, half_width: float) -> Floats:
    return half_width * (length + 0.1 > _ALONG)


def _mirrored(left: Floats, right: Floats | None = None) -> Floats:
    right = left if right is None else right
    return np.vstack([np.column_stack([_ALONG, left]), np.column_stack([_ALONG, -right])[::-1]])


def _parallel_veins(rng: Generator, width: Floats) -> list[Floats]:
    shares = np.linspace(-1, 1, rng.choice([5, 7, 9]))[1:-1] * rng.uniform(1, 1.15)
    return [np.column_stack([_ALONG, share * width])[::8] for share in shares]


def _pinnate_veins(rng: Generator, width: Floats) -> list[Floats]:
    starts, lean = np.linspace(0.05, 0.8, rng.integers(4, 8)), rng.uniform(0.05, 0.2)
    ends = np.interp(starts + lean, _ALONG, width) * 0.9
    pairs = zip(starts, ends, strict=True)
    return [_MIDRIB, *(np.array([(x + lean, -y), (x, 0), (x + lean, y)]) for x, y in pairs)]


def _painted(
    rng: Generator, green: Floats, outline: Floats, veins: list[Floats], ribbed: bool = False
) -> Sprite:
    """`outline` and `veins` are in leaf lengths from the base. Ribbed leaves have sunken veins."""
    low, high = outline.min(axis=0), outline.max(axis=0)
    origin = _MARGIN - LENGTH * low
    width, height = size = tuple(np.ceil(LENGTH * (high - low) + 2 * _MARGIN).astype(int).tolist())

    def in_pixels(shape: Floats) -> np.ndarray:
        return np.round((origin + LENGTH * shape) * 2**_BITS).astype(np.int32)

    mask, lines = np.zeros((2, height, width), np.uint8)
    cv2.fillPoly(mask, [in_pixels(outline)], 255, cv2.LINE_AA, _BITS)
    thickness = int(rng.integers(1, 3))
    cv2.polylines(lines, list(map(in_pixels, veins)), False, 255, thickness, cv2.LINE_AA, _BITS)
    alpha, vein_mask = mask / np.float32(255), lines / np.float32(255)

    green = (green * rng.lognormal(0, 0.1) * rng.lognormal(0, 0.04, 3)).astype(np.float32)
    color = blend(green, green * rng.uniform(0.8, 1.25, 3), smooth_noise(rng, size, 50) * 0.5 + 0.3)
    color = blend(color, green * rng.uniform(0.75, 1.55), vein_mask * rng.uniform(0.2, 0.9))
    relief: Raster = (
        cv2.blur(alpha, (17, 17)) * rng.normal(1, 3)
        + smooth_noise(rng, size, rng.uniform(25, 50)) * rng.uniform(1, 6)
        + smooth_noise(rng, size, 4) * rng.uniform(0, 0.4)
        - cv2.GaussianBlur(vein_mask, (0, 0), rng.uniform(1.3, 3)) * rng.uniform(1, 7) * ribbed
    )
    axis = origin + np.outer(np.linspace(0, LENGTH, 9), (1, 0))
    return Sprite(np.dstack([lit(rng, color, relief), alpha]).astype(np.float32), axis)
