"""Summary statistics of frames, by which one scene is told from another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from pydantic import BaseModel

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.resampling import rescale

_SIDE = 160  # Sobel magnitudes are comparable only at one image size


class Spread(BaseModel, frozen=True):
    mean: float
    deviation: float


class SceneStatistics(BaseModel, frozen=True):
    """Each measure's mean and standard deviation over a set of frames."""

    intensity: Spread
    brightness: Spread
    sobel: Spread
    greenness: Spread

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, float]]) -> SceneStatistics:
        """`rows` holds the result of `measure` for each frame."""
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
