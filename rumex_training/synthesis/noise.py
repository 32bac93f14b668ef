"""Smooth noise, colours and blending."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Raster, Size


def smooth_noise(rng: Generator, size: Size, feature: float) -> Raster:
    """2D noise with a standard deviation near 1, and bumps `feature` pixels across."""
    coarse = (int(size[1] / feature) + 2, int(size[0] / feature) + 2)
    return cv2.resize(rng.standard_normal(coarse, np.float32), size, interpolation=cv2.INTER_CUBIC)


def wiggle(rng: Generator, along: Floats, bumps: float) -> Floats:
    """1D noise with a standard deviation near 1, and about `bumps` periods between 0 and 1."""
    waves = rng.uniform(0.5, 1.5, (3, 1)) * bumps * along + rng.random((3, 1))
    return np.sin(2 * np.pi * waves).sum(axis=0) * 0.8


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def hsv(hue: float, saturation: float, value: float) -> Floats:
    """RGB from 0 to 1 for a hue in degrees."""
    rgb = colorsys.hsv_to_rgb(hue / 360 % 1, min(max(saturation, 0), 1), max(value, 0))
    return np.array(rgb, np.float32)


def blend(under: Raster, over: Raster, amount: Raster) -> Raster:
    """`under` and `over` are each a picture or one colour."""
    weight = amount.clip(0, 1).astype(np.float32, copy=False)
    return _weighted(under, 1 - weight) + _weighted(over, weight)


def _weighted(paint: Floats, weight: Raster) -> Raster:
    if paint.ndim > 1:
        return shaded(paint, weight)
    return cv2.merge([weight * channel for channel in paint.tolist()])


def shaded(picture: Raster, light: Raster) -> Raster:
    return cv2.multiply(picture, cv2.merge([light.astype(np.float32, copy=False)] * 3))
