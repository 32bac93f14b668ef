"""Geometric and colour augmentation. The geometry is one matrix, which moves the labels too."""

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, RgbImage, Size, size_of
from rumex_perception.leaves import axes_along
from rumex_training.recipe import AugmentationSettings
from rumex_training.synthesis.noise import smooth_noise
from rumex_training.synthesis.scene import LEAF_LENGTH
from rumex_training.synthesis.sward import Sward

_LUMA = np.array([0.299, 0.587, 0.114])
_MOTION_BLUR = (3, 16)  # pixels; the longest is 25 mm on the ground with the default camera


def random_view(
    rng: Generator, size: Size, focus: Floats, scale: float, side: int, any_angle: float
) -> Floats:
    """A 2 x 3 similarity to a square crop near `focus`, kept inside the image if it fits."""
    angle = int(rng.integers(4)) * np.pi / 2
    if rng.random() < any_angle:
        angle = rng.uniform(0, 2 * np.pi)
    linear = scale * axes_along(angle).T * (rng.choice([-1, 1]), 1)
    middle = np.divide(size, 2)
    slack = np.abs(middle - side / 2 / scale)
    centre = np.clip(focus, middle - slack, middle + slack)
    return np.column_stack([linear, side / 2 - linear @ centre])


def smeared(rng: Generator, image: RgbImage) -> RgbImage:
    cells = int(rng.integers(1, 4))
    coarse = cv2.resize(image, (cells, cells), interpolation=cv2.INTER_NEAREST)
    return cv2.resize(coarse, size_of(image), interpolation=cv2.INTER_LINEAR)


def softened(rng: Generator, image: RgbImage) -> RgbImage:
    """Lowers the image's resolution, as if it were taken from further away."""
    scale = rng.uniform(0.35, 0.75)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, size_of(image), interpolation=cv2.INTER_LINEAR)


def in_motion(rng: Generator, image: RgbImage) -> RgbImage:
    """Blurs the image along a random line, as the camera's motion does during an exposure."""
    half_length, turn = rng.uniform(*_MOTION_BLUR) / 2, rng.uniform(0, np.pi)
    path = np.outer(np.linspace(-half_length, half_length, 64), (np.cos(turn), np.sin(turn)))
    edges = np.arange(-np.ceil(half_length), np.ceil(half_length) + 2) - 0.5
    kernel, _ = np.histogramdd(path, (edges, edges), density=True)
    return cv2.filter2D(image, -1, kernel)


def overgrown(rng: Generator, image: RgbImage, most: float) -> RgbImage:
    """Occludes up to `most` of the image with drawn grass of the image's own colour."""
    picture = image.astype(np.float32) / 255
    sward = Sward.random(rng, size_of(image), 1.1 * picture.mean(axis=(0, 1)), LEAF_LENGTH)
    picture = sward.overgrow(rng, picture, most * rng.random() ** 2, dry=0.5)
    return (picture.clip(0, 1) * 255).astype(np.uint8)


def recolor(rng: Generator, image: RgbImage, settings: AugmentationSettings) -> RgbImage:
    """Jitters white balance, saturation, exposure, gamma, lighting, focus and noise."""

    def factor(strength: float, count: int = 1) -> Floats:
        return np.exp(rng.uniform(-1, 1, count) * strength * settings.color)

    saturation = factor(1.2)
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
    mixing = mixing * factor(0.5, 3)[:, None] + rng.normal(0, 0.08 * settings.color, (3, 3))
    tones = (
        255 * (np.linspace(0, 1, 256) ** factor(1)) * factor(1.3) * np.exp(-0.3 * settings.color)
    )
    image = cv2.LUT(cv2.transform(image, mixing), tones.clip(0, 255).astype(np.uint8))
    if settings.lighting and rng.random() < 0.5:
        patches = smooth_noise(rng, size_of(image), rng.uniform(50, 200))
        light = cv2.convertScaleAbs(np.exp(patches * settings.lighting), alpha=64)
        image = cv2.multiply(image, cv2.merge([light] * 3), scale=1 / 64)
    if settings.shadows and rng.random() < settings.shadows:
        image = _in_hard_light(rng, image)
    if settings.blur and rng.random() < 0.4:
        sigma_x, sigma_y = rng.uniform(0.2, 1, 2) * settings.blur
        image = cv2.GaussianBlur(image, (5, 5), sigmaX=sigma_x, sigmaY=sigma_y)
    if settings.noise and rng.random() < 0.5:
        grain = rng.standard_normal(image.shape[:2], np.float32) * (rng.random() * settings.noise)
        image = cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if settings.haze and rng.random() < settings.haze:
        image = _in_haze(rng, image)
    if settings.compressed and rng.random() < settings.compressed:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
        bgr = cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], quality)[1], cv2.IMREAD_COLOR)
        image = np.asarray(bgr)[..., ::-1]
    return image


def _in_haze(rng: Generator, image: RgbImage) -> RgbImage:
    contrast, veil = rng.uniform(0.35, 0.9), rng.uniform(0, 220) * rng.lognormal(0, 0.08, 3)
    grain = rng.standard_normal(image.shape, np.float32) * (14 * contrast * rng.random() ** 2)
    faint = cv2.transform(image, np.column_stack([contrast * np.eye(3), (1 - contrast) * veil]))
    return cv2.add(faint, grain, dtype=cv2.CV_8U)


def _in_hard_light(rng: Generator, image: RgbImage) -> RgbImage:
    """Adds hard sunlight with clipped highlights, beside a bluish shadow."""
    edge = smooth_noise(rng, size_of(image), rng.uniform(70, 220)) + rng.uniform(-0.3, 1.2)
    sun = (edge * rng.uniform(4, 15)).clip(0, 1)
    shade, gain = rng.uniform(0.35, 0.7) * np.array([0.85, 1, 1.25]), rng.uniform(1.1, 1.6)
    light = cv2.merge([sun * float(gain - each) + float(each) for each in shade])
    contrasted = cv2.subtract(image, np.full_like(image, rng.integers(25)))
    return cv2.multiply(contrasted, light, dtype=cv2.CV_8U)
