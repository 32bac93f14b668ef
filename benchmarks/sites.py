"""The real pictures that models are scored on, none of which they were trained or adapted on."""

import subprocess
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from rumex_perception.arrays import size_of
from rumex_perception.imaging.resampling import rescale
from rumex_training.data.datasets import Dataset
from rumex_training.labels.visibility import clip_to_frame
from rumex_training.network.base import FLIPS

CAMERA = (1280, 720)
PIXELS_PER_METRE = 1099  # on the ground, with the mount in docs/robot.md
_GAP = 2  # pictures left unused between the halves of a sequence


def split_starter_data(data: Path, out: Path) -> Path:
    """Writes the starter's training data to `out`, and its held-out data to out/held_out."""
    subprocess.run([Path(__file__).parents[1] / "models" / "split-data", data, out], check=True)
    return out


def halves(site: Path):
    """Splits each clip or series into a first half to adapt to and a second to score on."""
    entries = sorted(Dataset.open(site).entries, key=lambda entry: entry.path.name)
    adapted, scored = [], []
    for _, group in groupby(entries, key=lambda entry: entry.path.name.split("_")[0]):
        series = list(group)
        adapted += series[: len(series) // 2]
        scored += series[len(series) // 2 + _GAP :]
    return adapted, scored


def flipped(entries) -> Iterator[tuple]:
    for entry in entries:
        image = entry.read()
        for x, y in FLIPS:
            corner = np.multiply(size_of(image), (x < 0, y < 0))
            matrix = np.column_stack([np.diag([x, y]), corner]).astype(float)
            yield image[::y, ::x].copy(), entry.labels.transformed(matrix)


def from_the_default_camera(entries, grass, leaf_metres: float) -> Iterator[tuple]:
    """Pastes each flip of each frame into real grass, scaled to this median leaf length."""
    median = np.median(np.concatenate([entry.labels.counted.length for entry in entries]))
    scale, rng = leaf_metres * PIXELS_PER_METRE / median, np.random.default_rng(0)
    grass = np.rot90(grass) if grass.shape[0] > grass.shape[1] else grass
    for image, labels in flipped(entries):
        left, top = rng.integers(np.subtract(size_of(grass), CAMERA) + 1)
        ground = grass[top : top + CAMERA[1], left : left + CAMERA[0]]
        ground = cv2.transform(
            ground, np.diag(np.divide(cv2.mean(image)[:3], cv2.mean(ground)[:3]))
        )
        image = rescale(image, scale)
        corner = (rng.random(2) * np.subtract(CAMERA, size_of(image))).round()
        shift = np.column_stack([np.eye(2), corner])
        cv2.warpAffine(image, shift, CAMERA, ground, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
        placed = labels.transformed(np.column_stack([scale * np.eye(2), corner]))
        yield ground, clip_to_frame(placed, CAMERA)
