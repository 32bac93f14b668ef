"""What a set of frames looks like, in a few numbers."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np
from pydantic import BaseModel

from rumex_perception.arrays import RgbImage
from rumex_perception.letterbox import rescale

_SIDE = 160  # Sobel magnitudes compare only at one size


class Spread(BaseModel, frozen=True):
    mean: float
    deviation: float


class SceneStatistics(BaseModel, frozen=True):
    """Each measure's mean and deviation from frame to frame."""

    intensity: Spread
    brightness: Spread
    sobel: Spread
    greenness: Spread

    @classmethod
    def of(cls, images: Iterable[RgbImage]) -> SceneStatistics:
        rows = [measure(image) for image in images]
        columns = {name: np.array([row[name] for row in rows]) for name in cls.model_fields}
        return cls(**{n: Spread(mean=c.mean(), deviation=c.std()) for n, c in columns.items()})


def measure(image: RgbImage) -> dict[str, float]:
    """Intensity is the mean of all channels, 0-255; the rest are on a scale of 0-1."""
    small = rescale(image, _SIDE / max(image.shape[:2]))
    red, green, blue, _ = cv2.mean(small)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
    edges = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    return {
        "intensity": (red + green + blue) / 3,
        "brightness": float(grey.mean()),
        "sobel": float(edges.mean()),
        "greenness": green / max(red + green + blue, 1),
    }
