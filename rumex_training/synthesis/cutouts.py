"""Reads a folder of real leaf cut-outs, grassland photos and other weeds."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from rumex_perception.arrays import Floats, Raster, RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import read_photo
from rumex_training.labels.polylines import resample
from rumex_training.synthesis.blade import lit
from rumex_training.synthesis.cutout_index import CutoutLabel, read_whole_leaves
from rumex_training.synthesis.noise import blend, smooth_noise
from rumex_training.synthesis.sprite import LENGTH, Sprite

# A dock leaf's length in a photo from standing height, as a fraction of the photo's long side.
_PHOTO_LEAF_LENGTH = 0.14


@dataclass(frozen=True)
class Cutouts:
    leaves: list[Sprite]
    weeds: list[Sprite]
    backgrounds: list[RgbImage]

    @classmethod
    def read(cls, folder: Path) -> Cutouts:
        leaves = [_leaf(path, label) for path, label in read_whole_leaves(folder).items()]
        weeds = [_weed(path) for path in _pictures(folder / "other_weeds")]
        return cls(leaves, weeds, [read_photo(path) for path in _pictures(folder / "backgrounds")])

    def background(self, rng: Generator, size: Size, leaf_length: float, green: Floats) -> Raster:
        photo = self.backgrounds[rng.integers(len(self.backgrounds))]
        height, width = photo.shape[:2]
        scale = leaf_length / (_PHOTO_LEAF_LENGTH * max(height, width)) * rng.uniform(0.9, 2)
        centre = rng.uniform(0.15, 0.85, 2) * (width, height)
        matrix: Raster = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), scale)
        matrix[:, 2] += np.divide(size, 2) - centre
        crop = cv2.warpAffine(photo, matrix, size, borderMode=cv2.BORDER_REFLECT)
        crop = cv2.pow(crop.astype(np.float32) / 255, rng.uniform(1, 1.7))
        wanted = green * rng.uniform(0.7, 1) * (rng.uniform(1, 1.25), 1, 1)
        return cv2.transform(crop, np.diag(wanted / np.maximum(cv2.mean(crop)[:3], 0.01)))


def restyled(rng: Generator, sprite: Sprite, green: Floats, rib: Floats) -> Sprite:
    """Recolours and relights a cut-out for the scene, varies its width and draws a midrib."""
    stretch = rng.uniform(0.9, 1.6)
    pixels = cv2.resize(sprite.pixels, None, fx=1, fy=stretch)
    vein = sprite.vein * (1, stretch)
    color, alpha = pixels[..., :3] ** rng.uniform(1, 2), pixels[..., 3]
    color = color * (green / np.maximum(color[alpha > 0.5].mean(axis=0), 0.01))
    size = alpha.shape[1], alpha.shape[0]
    x, y = np.arange(size[0]) + 0.5, np.arange(size[1])[:, None] + 0.5
    across = np.abs(y - np.interp(x, *vein.T)).astype(np.float32)
    half_width = np.interp(x, vein[[0, -1], 0], (rng.uniform(0.8, 2), 0), left=-1)
    color = blend(color, rib, (half_width + 0.5 - across).clip(0, 1) * rng.uniform(-0.3, 0.8))
    relief = across * rng.normal(0, 0.15) + smooth_noise(rng, size, 35) * rng.uniform(0, 5)
    return Sprite(np.dstack([lit(rng, color.astype(np.float32), relief), alpha]), vein)


def _pictures(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in (".png", ".jpg", ".jpeg"))


def _leaf(path: Path, entry: CutoutLabel) -> Sprite:
    pixels = np.array(Image.open(path).convert("RGBA"))
    blade = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillPoly(blade, [np.array(entry.blade, np.int32)], 255)
    pixels[..., 3] &= blade
    return _pointing_right(pixels, np.array(entry.polyline[-5:]), path)


def _weed(path: Path) -> Sprite:
    """Other weeds have no labels; they are taken to point up."""
    pixels = np.array(Image.open(path).convert("RGBA"))
    height, width = pixels.shape[:2]
    return _pointing_right(pixels, np.array([(width / 2, height), (width / 2, 0)]), path)


def _pointing_right(pixels: np.ndarray, vein: Floats, path: Path) -> Sprite:
    dx, dy = vein[-1] - vein[0]
    opaque = np.argwhere(pixels[..., 3] > 127)[:, ::-1]
    if np.hypot(dx, dy) < 8 or not len(opaque):
        raise RumexError(f"{path} shows no leaf, or its vein is under 8 px long. Remove it.")
    turn = np.array([[dx, dy], [-dy, dx]]) * LENGTH / (dx * dx + dy * dy)
    corners = opaque @ turn.T
    shift = 3 - corners.min(axis=0)
    size = np.ceil(corners.max(axis=0) + shift + 3).astype(int).tolist()
    # Premultiplying by alpha keeps the old background's colour out of the blurred edge.
    alpha = pixels[..., 3:].astype(np.float32) / 255
    weighted = np.dstack([pixels[..., :3] * alpha / 255, alpha])
    weighted = cv2.GaussianBlur(weighted, (0, 0), 0.35 * np.hypot(dx, dy) / LENGTH)
    turned = cv2.warpAffine(weighted, np.column_stack([turn, shift]), size)
    around = cv2.blur(turned, (9, 9)) * 0.01 + turned
    turned[..., :3] = around[..., :3] / np.maximum(around[..., 3:], 1e-6)
    return Sprite(turned.clip(0, 1), resample(vein @ turn.T + shift, 9))
