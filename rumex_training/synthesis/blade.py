"""Draws a dock leaf's blade procedurally: outline, veins, relief and blemishes."""

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Size
from rumex_training.synthesis.noise import blend, hsv, log_uniform, shaded, smooth_noise, wiggle
from rumex_training.synthesis.sprite import LENGTH, Sprite

_BASE_X = 20
_SUBPIXEL_BITS = 3


def draw_blade(
    rng: Generator, green: Floats, rib: Floats, *, lobed: bool = False, curly: bool = False
) -> Sprite:
    """`lobed` gives a thistle's leaf, which is not dock, and `curly` that of a curly dock."""
    narrow = lobed or curly
    half_width = LENGTH * (rng.uniform(0.1, 0.19) if narrow else rng.triangular(0.11, 0.28, 0.42))
    size = (LENGTH + _BASE_X + 6, 2 * int(half_width * 1.3 + 4))
    vein = np.column_stack([_BASE_X + np.linspace(0, LENGTH, 9), np.full(9, size[1] / 2)])
    alpha = _outline(rng, size, half_width, lobed, curly)
    midrib, side_veins = _midrib(rng, size), _side_veins(rng, size, half_width)

    color = blend(green, green * rng.uniform(0.8, 1.25, 3), smooth_noise(rng, size, 50) * 0.5 + 0.3)
    color = _blemished(rng, color.astype(np.float32), alpha)
    color = blend(color, (rib + green * 1.5) / 2, side_veins * rng.uniform(0, 0.75))
    color = blend(color, rib, midrib * rng.uniform(0.35, 1))
    color = lit(rng, color, _relief(rng, alpha, np.maximum(midrib, side_veins)))
    return Sprite(np.dstack([color, alpha * _holes(rng, size)]).astype(np.float32), vein)


def lit(rng: Generator, color: Floats, relief: Floats) -> Floats:
    """Shades a relief from a random direction, with the sky's sheen on slopes that face it."""
    towards = rng.uniform(0, 2 * np.pi)
    dx, dy = (cv2.Sobel(relief, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    slope = np.tanh(dx * float(np.cos(towards)) + dy * float(np.sin(towards)))
    sheen = (slope + rng.uniform(-0.3, 0.5)) * rng.uniform(0, 0.6) ** 2
    sky = np.array([0.9, 1.05, 1.05], np.float32) * float(color[..., 1].mean()) * 1.3
    return blend(shaded(color, 1 + slope * rng.uniform(0.15, 0.6)), sky, sheen)


def _outline(rng: Generator, size: Size, half_width: float, lobed: bool, curly: bool) -> Floats:
    along = (1 - np.cos(np.linspace(0, np.pi, 90))) / 2
    profile = along ** rng.uniform(0.22, 0.65) * (1 - along) ** rng.uniform(0.35, 0.85)
    profile /= profile.max()
    if lobed:
        teeth = (along * rng.uniform(3, 7)) % 1
        profile = profile[::-1] * (1 - rng.uniform(0.6, 0.85) * teeth)
    ears = rng.uniform(0, 0.22) * (rng.random() < 0.65)  # a heart-shaped base
    sides = []
    for sign in (1, -1):
        ripple = rng.uniform(0.01, 0.1) * wiggle(rng, along, 2.5)
        ripple += (rng.uniform(0, 0.05) + 0.07 * curly) * wiggle(rng, along, 9)
        curled = rng.uniform(0.35, 0.8) if rng.random() < 0.15 else rng.uniform(0.85, 1.1)
        bite = np.exp(-(((along - rng.random()) / rng.uniform(0.02, 0.1)) ** 2))
        across = profile * (1 + ripple) * curled
        across *= 1 - bite * max(rng.uniform(-1.5, 0.6), 0)
        x = _BASE_X + LENGTH * (along - ears * profile * (1 - along) ** 4)
        sides.append(np.column_stack([x, size[1] / 2 + sign * half_width * across]))
    mask = np.zeros(size[::-1], np.uint8)
    polygon = _fixed_point(np.vstack([sides[0], sides[1][::-1]]))
    cv2.fillPoly(mask, [polygon], 255, cv2.LINE_AA, _SUBPIXEL_BITS)
    return mask.astype(np.float32) / 255


def _midrib(rng: Generator, size: Size) -> Floats:
    along = (np.arange(size[0], dtype=np.float32) - _BASE_X) / LENGTH
    half_width = rng.uniform(1, 3.1) * (1 - along * rng.uniform(0.7, 1)).clip(0.05, 1)
    across = np.abs(np.arange(size[1], dtype=np.float32)[:, None] + 0.5 - size[1] / 2)
    return (half_width + 0.5 - across).clip(0, 1) * (along > -0.02)


def _side_veins(rng: Generator, size: Size, half_width: float) -> Floats:
    """Pairs of veins that leave the midrib and curve towards the tip, with a net between them."""
    pairs, lean, outwards = rng.integers(6, 13), rng.uniform(0.3, 0.9), np.linspace(0, 1, 6)
    starts = ((np.arange(2 * pairs) + rng.normal(0, 0.5, 2 * pairs)) / (2 * pairs))[:, None]
    sweep = (lean * (0.15 + 1.3 * starts) - 0.2) * outwards + rng.uniform(0, 0.4) * outwards**3
    x = _BASE_X + LENGTH * starts + half_width * sweep
    y = size[1] / 2 + half_width * outwards * np.resize([1, -1], 2 * pairs)[:, None]
    curves = np.stack([x, y], axis=-1) + rng.normal(0, 0.5, (*x.shape, 2))
    lines = np.zeros(size[::-1], np.uint8)
    cv2.polylines(lines, list(_fixed_point(curves)), False, 200, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    net = (1 - 5 * np.abs(smooth_noise(rng, size, rng.uniform(3.5, 7)))).clip(0, 1)
    return np.maximum(lines.astype(np.float32) / 255, net * rng.uniform(0, 0.55))


def _relief(rng: Generator, alpha: Floats, veins: Floats) -> Floats:
    """A height map: a fold along the midrib, a dome, waves, ruffled edges and sunken veins."""
    size = alpha.shape[1], alpha.shape[0]
    across = np.abs(np.arange(size[1], dtype=np.float32)[:, None] + 0.5 - size[1] / 2)
    interior = cv2.blur(alpha, (17, 17))
    return (
        across * rng.normal(0.1, 0.25)
        + interior * rng.normal(1, 3)
        + smooth_noise(rng, size, rng.uniform(25, 50)) * rng.uniform(1, 7)
        + smooth_noise(rng, size, 10) * (1.25 - interior) * rng.uniform(0.3, 3)
        + smooth_noise(rng, size, 3) * rng.uniform(0, 0.2)
        - cv2.GaussianBlur(veins, (0, 0), 1.3) * rng.uniform(0, 2.5)
    )


def _blemished(rng: Generator, color: Floats, alpha: Floats) -> Floats:
    size = alpha.shape[1], alpha.shape[0]
    rust = hsv(
        rng.uniform(0, 35), rng.uniform(0.45, 0.8), float(color.max()) * rng.uniform(0.45, 1)
    )
    patches = smooth_noise(rng, size, 35)
    if rng.random() < 0.55:
        spots = smooth_noise(rng, size, log_uniform(rng, 2, 7)) + 0.4 * patches
        color = blend(color, rust, (spots - rng.uniform(1.1, 2.4)) * 1.5)
    if rng.random() < 0.35:
        withering = patches * 0.4 + 1.5 * (1 - cv2.blur(alpha, (13, 13)))
        color = blend(color, rust, (withering + 0.15 * smooth_noise(rng, size, 4)) * rng.random())
    return color


def _holes(rng: Generator, size: Size) -> Floats:
    return ((rng.uniform(2, 4.5) - smooth_noise(rng, size, rng.uniform(4, 10))) * 5).clip(0, 1)


def _fixed_point(points: Floats) -> np.ndarray:
    return np.round((points - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
