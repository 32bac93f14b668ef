"""Encodes labels as the `paper` network's target maps."""

from itertools import pairwise

import cv2
import numpy as np
import torch

from rumex_perception.arrays import Floats, Size
from rumex_perception.leaves import BASE, KEYPOINTS, STEM_END, TIP, Leaves
from rumex_training.labels.labels import Labels
from rumex_training.network.base import Maps

STRIDE = 4
# Distances are fractions of the published input's side. The unit stays the same at other input
# sizes, since a convolution can't see the input's size, so the same weights work for all.
UNIT = 512
CHANNELS = {"hm": 1, "off": 2, "obb": 6, "kp": 3 * KEYPOINTS, "kphm": 5}
# The keypoints that each channel of kphm joins up.
HEAT_LINES = ((STEM_END,), (STEM_END, 1, 2, BASE), (BASE,), (BASE, 4, 5, 6, TIP), (TIP,))

_OVERLAP = 0.7


def encode(labels: Labels, size: Size) -> Maps:
    """Each head's target, plus masks: `labelled` for the bases, `ignored` for no heat loss."""
    shape = size[1] // STRIDE, size[0] // STRIDE
    names = CHANNELS | {"labelled": 1, "ignored": 1}
    maps = {name: np.zeros((channels, *shape), np.float32) for name, channels in names.items()}
    for index, outline in enumerate(labels.outlines):
        leaf = labels.leaves[index]
        points = leaf.keypoints[0]
        radius = gaussian_radius(leaf.length[0] / STRIDE, leaf.width[0] / STRIDE)
        # A point on the image's last edge belongs to the last cell.
        cells = np.floor(points / STRIDE).astype(np.int32) - (points == size)
        x, y = cells[BASE]
        if labels.difficult[index] or not (0 <= x < shape[1] and 0 <= y < shape[0]):
            _mark_ignored(maps["ignored"][0], outline / STRIDE, cells, radius)
            continue
        _draw_gaussians(maps["hm"][0], cells[[BASE]], radius)
        for heat, line in zip(maps["kphm"], HEAT_LINES, strict=True):
            _draw_gaussians(heat, _cells_along(cells[list(line)]), radius)
        maps["labelled"][0, y, x] = 1
        maps["off"][:, y, x] = points[BASE] / STRIDE - (x, y)
        maps["obb"][:, y, x] = _box_about_base(leaf)
        maps["kp"][:, y, x] = _polar(points - points[BASE]).ravel()
    for dock in labels.docks:  # its leaves are not labelled
        cv2.fillPoly(maps["ignored"][0], [(dock // STRIDE).astype(np.int32)], 1)
    return {name: torch.from_numpy(values) for name, values in maps.items()}


def gaussian_radius(length: float, width: float) -> int:
    """CenterNet's Gaussian radius. Of its three cases, the third is always the smallest."""
    half_sum = _OVERLAP * (length + width)
    return int(np.sqrt(half_sum**2 + 4 * _OVERLAP * (1 - _OVERLAP) * length * width) - half_sum)


def _box_about_base(leaf: Leaves) -> Floats:
    cos, sin = leaf.direction[0]
    along, across = leaf.axes[0] @ (leaf.center - leaf.keypoints[:, BASE])[0]
    length, width = leaf.length[0], leaf.width[0]
    sides = width / 2 - across, length / 2 - along, width / 2 + across, length / 2 + along
    return np.append(np.array(sides) / UNIT, ((cos + 1) / 2, (sin + 1) / 2))


def _polar(offsets: Floats) -> Floats:
    angle = np.arctan2(offsets[:, 1], offsets[:, 0])
    distance = np.linalg.norm(offsets, axis=1) / UNIT
    return np.column_stack([distance, (np.cos(angle) + 1) / 2, (np.sin(angle) + 1) / 2])


def _cells_along(corners: np.ndarray) -> np.ndarray:
    steps = [np.linspace(a, b, np.abs(b - a).max() + 1) for a, b in pairwise(corners)]
    return np.vstack([corners, *steps]).round().astype(int)


def _draw_gaussians(heat: Floats, cells: np.ndarray, radius: int) -> None:
    side = 2 * radius + 1
    profile = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * (side / 6) ** 2))
    bump = np.outer(profile, profile)
    for x, y in cells[((cells >= 0) & (cells < heat.shape[::-1])).all(axis=1)].tolist():
        window = heat[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1]
        part = bump[max(radius - y, 0) :, max(radius - x, 0) :]
        np.maximum(window, part[: window.shape[0], : window.shape[1]], out=window)


def _mark_ignored(ignored: Floats, outline: Floats, line: np.ndarray, radius: int) -> None:
    cv2.fillPoly(ignored, [np.floor(outline).astype(np.int32)], 1)
    cv2.polylines(ignored, [line.astype(np.int32)], False, 1, thickness=2 * radius + 3)
