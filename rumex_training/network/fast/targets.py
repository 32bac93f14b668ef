"""Encodes labels as the `fast` network's target maps."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from rumex_perception.arrays import Floats, Size
from rumex_perception.leaves import BASE, STEM_END, TIP, Leaves
from rumex_training.labels.labels import Labels
from rumex_training.labels.polylines import offsets_to_segments
from rumex_training.network.base import Maps, flipped_images
from rumex_training.network.fast.layout import (
    CHANNELS,
    SHIFT_UNIT,
    STRIDE,
    TEMPLATE,
    UNIT_LENGTH,
    VECTORS,
)

_HEAT_SPREAD = 0.14  # the Gaussian's sigma, as a fraction of the blade's length and width
_MIN_REGRESSION_HEAT = 0.1  # cells with less heat than this get no regression loss


def encode(labels: Labels, size: Size) -> Maps:
    """Each head's target, plus the loss masks `weight`, `counted` and `other_weed`."""
    columns, rows = size[0] // STRIDE, size[1] // STRIDE
    cells = (np.mgrid[:rows, :columns][::-1].reshape(2, -1).T + 0.5) * STRIDE
    maps: dict[str, np.ndarray] = {
        name: np.zeros((len(cells), count)) for name, count in (CHANNELS | {"weight": 1}).items()
    }
    leaves = labels.counted
    if len(leaves):
        maps |= _leaf_maps(leaves, cells) | _stem_maps(leaves, cells) | _mark_maps(leaves, cells)
    on_leaf = maps["heat"] > _MIN_REGRESSION_HEAT
    unknown = [*labels.leaves.corners[labels.difficult], *labels.docks]
    maps["counted"] = ~_cells_under(unknown, rows, columns) | on_leaf
    maps["other_weed"] = _cells_under(labels.other_weeds, rows, columns)
    if labels.other_weeds:
        maps["other_weed"] &= ~_cells_under(labels.outlines, rows, columns) & ~on_leaf
    maps["dock"] = maps["heat"] * on_leaf
    return {
        name: torch.from_numpy(values.T.reshape(-1, rows, columns).astype(np.float32))
        for name, values in maps.items()
    }


def flipped(targets: Maps, x: int, y: int) -> Maps:
    """The targets for a batch whose images are mirrored along each axis that is given as -1."""
    maps = {name: flipped_images(values, x, y) for name, values in targets.items()}
    for name, signs in (dict.fromkeys(VECTORS, (x, y)) | {"axis": (1, x * y)}).items():
        for first, sign in enumerate(signs):
            if sign < 0:
                maps[name][:, first::2].neg_()
    return maps


def as_targets(heads: Maps) -> Maps:
    """Turns a teacher's maps into soft targets for distillation, without the species map."""
    maps = {name: head.float() for name, head in heads.items() if name != "dock"}
    maps |= {name: maps[name].sigmoid() for name in ("heat", "mark", "stem")}
    axis_angle = torch.atan2(maps["axis"][:, 1:], maps["axis"][:, :1]) / 2
    axis = torch.cat([axis_angle.cos(), axis_angle.sin()], dim=1)
    maps["heading"] = axis * (maps["heading"] * axis).sum(dim=1, keepdim=True).tanh()
    maps["size"] = maps["size"].clamp(-4, 4)
    # Dividing by the width makes a leaf's total weight proportional to its length, as in `encode`.
    regression_heat = maps["heat"] ** 2 * (maps["heat"] > 2 * _MIN_REGRESSION_HEAT)
    weight = regression_heat / maps["size"][:, 1:].exp()
    return maps | {"weight": weight, "counted": torch.ones_like(weight)}


def _leaf_maps(leaves: Leaves, cells: Floats) -> dict[str, Floats]:
    direction = leaves.direction
    sizes = leaves.sides.clip(min=1)
    axes = leaves.axes.transpose(0, 2, 1)
    spreads = np.maximum(_HEAT_SPREAD * sizes, 0.6 * STRIDE)[:, None]
    distances = (((cells - leaves.center[:, None]) @ axes / spreads) ** 2).sum(axis=-1)
    heats = np.exp((distances.min(axis=1, keepdims=True) - distances) / 2)
    owner, heat = heats.argmax(axis=0), heats.max(axis=0)
    weight = heat * (heat > _MIN_REGRESSION_HEAT)
    weight /= np.bincount(owner, weight)[owner].clip(min=1e-6)
    # Weighting by length keeps the many small leaves from dominating the loss.
    weight *= (sizes[:, 0] / UNIT_LENGTH).clip(0.3, 1.5)[owner]
    relative = (leaves.keypoints[:, BASE:] - leaves.center[:, None]) / sizes[:, :1, None]
    bend = relative - np.array(TEMPLATE)[:, None] * direction[:, None]
    return {
        "heat": heat[:, None],
        "weight": weight[:, None],
        "shift": (leaves.center[owner] - cells) / SHIFT_UNIT,
        "size": np.log(sizes / UNIT_LENGTH)[owner],
        "axis": np.column_stack([np.cos(2 * leaves.angle), np.sin(2 * leaves.angle)])[owner],
        "heading": direction[owner],
        "bend": bend.reshape(len(leaves), -1)[owner],
    }


def _stem_maps(leaves: Leaves, cells: Floats) -> dict[str, Floats]:
    bases = leaves.keypoints[:, BASE, None]
    owner = ((cells - bases) ** 2).sum(axis=-1).argmin(axis=0)
    stalks = (leaves.keypoints[:, :BASE] - bases).reshape(len(leaves), -1) / SHIFT_UNIT
    return {"stem": leaves.has_stem[owner, None].astype(float), "stalk": stalks[owner]}


def _mark_maps(leaves: Leaves, cells: Floats) -> dict[str, Floats]:
    points = leaves.keypoints
    stem_ends = points[leaves.has_stem, STEM_END]
    segments = [
        (stem_ends, stem_ends),
        (points[:, BASE], points[:, BASE]),
        (points[:, BASE:TIP].reshape(-1, 2), points[:, BASE + 1 :].reshape(-1, 2)),
        (points[:, TIP], points[:, TIP]),
    ]
    marks, votes = np.zeros((len(cells), len(segments))), np.zeros((len(cells), len(segments), 2))
    places = np.asfortranarray(cells / STRIDE, np.float32)
    for kind, ends in enumerate(segments):
        if len(ends[0]):
            x, y = offsets_to_segments(places, *(np.array(ends, np.float32)[:, :, None] / STRIDE))
            squares = x * x + y * y
            nearest = squares.argmin(axis=0), np.arange(len(cells))
            marks[:, kind] = np.exp(-squares[nearest] / 2)
            votes[:, kind, 0], votes[:, kind, 1] = x[nearest], y[nearest]
    return {"mark": marks, "vote": votes.reshape(len(cells), -1)}


def _cells_under(polygons: Sequence[Floats], rows: int, columns: int) -> np.ndarray:
    mask = np.zeros((rows, columns), np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [(polygon // STRIDE).astype(np.int32)], 1)
    return mask.reshape(-1, 1) > 0
