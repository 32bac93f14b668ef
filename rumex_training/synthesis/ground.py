"""A scene's background: drawn soil and thatch, a bare surface, or a real picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Raster, Size, size_of
from rumex_perception.leaves import axes_along
from rumex_training.labels.labels import LabelledImage
from rumex_training.synthesis.noise import hsv, log_uniform, shaded, smooth_noise
from rumex_training.synthesis.sward import Sward


class Ground(NamedTuple):
    picture: Raster
    green: Floats  # the foliage colour that suits this background
    grassy: bool = True  # whether dense drawn grass would look natural on it
    other_weeds: tuple[Floats, ...] = ()


def thatched(rng: Generator, sward: Sward) -> Ground:
    thatch = sward.overgrow(rng, sward.soil(rng), rng.uniform(0.1, 1), dry=2.5)
    return Ground(sward.overgrow(rng, thatch, rng.uniform(0.1, 0.8)), sward.green)


def bare(rng: Generator, size: Size, green: Floats) -> Ground:
    """Mud, sand, concrete or snow."""
    color = hsv(rng.choice([25, 40, 215]), rng.uniform(0, 0.5), rng.uniform(0.2, 0.95))
    relief = sum(smooth_noise(rng, size, feature) * rng.random() for feature in (2.5, 8, 25, 80))
    light = np.exp(np.asarray(relief) * rng.uniform(0.03, 0.2))
    picture = shaded(np.full((*size[::-1], 3), color, np.float32), light)
    return Ground(picture, green * rng.uniform(0.45, 1), grassy=False)


def photographed(
    rng: Generator, grounds: Sequence[LabelledImage], size: Size, zoom: float, green: Floats
) -> Ground:
    """A dock-free picture in its own colours, mirrored outwards where it is too small."""
    entry = grounds[int(rng.integers(len(grounds)))]
    photo = entry.read()
    scale = log_uniform(rng, 0.7, 1.4) * zoom * max(1, 0.6 * max(size) / max(size_of(photo)))
    linear = scale * axes_along(rng.uniform(0, 2 * np.pi))
    centre = rng.uniform(0.35, 0.65, 2) * size_of(photo)
    matrix = np.column_stack([linear, np.divide(size, 2) - linear @ centre])
    weeds: np.ndarray = np.zeros(photo.shape[:2], np.uint8)
    for outline in entry.labels.other_weeds:
        cv2.fillPoly(weeds, [outline.astype(np.int32)], 255)
    photo, weeds = (
        cv2.warpAffine(each, matrix, size, borderMode=cv2.BORDER_REFLECT) for each in (photo, weeds)
    )
    contours, _ = cv2.findContours(weeds, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [cv2.approxPolyDP(contour, 2, True)[:, 0].astype(float) for contour in contours]
    picture = photo.astype(np.float32) / 255
    own_green = _foliage_color(picture)
    if own_green is not None:
        share = rng.uniform(0.5, 1)
        green = share * own_green + (1 - share) * green * own_green[1] / green[1]
    return Ground(picture, green, False, tuple(each for each in outlines if len(each) >= 3))


def _foliage_color(picture: Raster) -> Floats | None:
    """The mean colour of the green pixels outside deep shade, or None if few pixels are green."""
    pixels = picture[::4, ::4].reshape(-1, 3)
    green = pixels[pixels[:, 1] > 1.05 * pixels[:, ::2].max(axis=1)]
    if len(green) < len(pixels) / 20:
        return None
    return np.asarray(green[green[:, 1] >= np.percentile(green[:, 1], 40)].mean(axis=0))
