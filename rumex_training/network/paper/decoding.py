"""Decodes the `paper` network's maps to leaves, using only operators that export to ONNX."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from rumex_perception.leaves import BASE, KEYPOINTS
from rumex_training.network.base import Detections
from rumex_training.network.operators import atan2, column_and_row
from rumex_training.network.paper.targets import STRIDE, UNIT

_PEAKS = 100
_HEAT_CHANNELS = (0, 1, 1, 2, 3, 3, 3, 4)  # each keypoint's channel in kphm
_MIN_HEAT = 0.1
_SNAP_DISTANCE = 0.1  # a fraction of the input's width
_MIN_STEM_LENGTH = 0.05  # a fraction of the blade's length
_FAR = 1e4


class Peaks(NamedTuple):
    score: Tensor  # B x C x N, best first
    flat: Tensor  # B x C x N, indices into a flattened map
    cell: Tensor  # B x C x N x 2

    @classmethod
    def of(cls, logits: Tensor) -> "Peaks":
        """Finds local maxima in the logits, since the sigmoid's rounding would create ties."""
        height, width = logits.shape[-2:]
        suppressed = logits < functional.max_pool2d(logits, 3, stride=1, padding=1)
        best, index = (
            logits.masked_fill(suppressed, -_FAR).flatten(2).topk(min(_PEAKS, height * width))
        )
        return cls(best.sigmoid(), index, column_and_row(index, width))

    def pick(self, head: Tensor) -> Tensor:
        """A map's values at the peaks of a one-channel heat, B x N x C."""
        return head.flatten(2).gather(2, self.flat.expand(-1, head.shape[1], -1)).transpose(1, 2)


def assemble(bases: Peaks, off: Tensor, obb: Tensor, kp: Tensor, kphm: Tensor) -> Detections:
    """`off`, `obb` and `kp` are those heads' values at the bases, B x N x C."""
    base = (bases.cell[:, 0] + off) * STRIDE
    top, left, bottom, right = (obb[..., :4] * UNIT).unbind(-1)
    angle = _angle(obb[..., 4:])
    cos, sin = angle.cos(), angle.sin()
    along, across = (right - left) / 2, (bottom - top) / 2
    center = base + torch.stack([along * cos - across * sin, along * sin + across * cos], dim=-1)
    length, width = (left + right).clamp(min=1), (top + bottom).clamp(min=1)

    regressed = regress_keypoints(base, kp)
    keypoints = refine_keypoints(regressed, kphm)
    has_stem = _has_stem(regressed, length)
    no_stem = torch.cat([keypoints[:, :, BASE : BASE + 1]] * BASE + [keypoints[:, :, BASE:]], dim=2)
    keypoints = torch.where(has_stem[..., None, None] > 0.5, keypoints, no_stem)
    return Detections(bases.score[:, 0], center, length, width, angle, keypoints, has_stem)


def regress_keypoints(base: Tensor, kp: Tensor) -> Tensor:
    polar = kp.unflatten(-1, (KEYPOINTS, 3))
    angle = _angle(polar[..., 1:])
    return base[:, :, None] + polar[..., :1] * UNIT * torch.stack([angle.cos(), angle.sin()], -1)


def refine_keypoints(keypoints: Tensor, kphm: Tensor) -> Tensor:
    """Moves each keypoint to the nearest peak of its channel, if one is within reach."""
    peaks = Peaks.of(kphm)
    places = torch.where(peaks.score[..., None] > _MIN_HEAT, (peaks.cell + 0.5) * STRIDE, -_FAR)
    candidates = torch.stack([places[:, channel] for channel in _HEAT_CHANNELS], dim=1)
    points = keypoints.transpose(1, 2)
    # x and y are separate tensors, since runtimes are slow when the last axis has length 2.
    dx, dy = (points[..., axis, None] - candidates[:, :, None, :, axis] for axis in (0, 1))
    nearness, nearest = (-(dx * dx + dy * dy)).topk(1)
    moved = candidates.gather(2, nearest.expand(-1, -1, -1, 2))
    reach = _SNAP_DISTANCE * kphm.shape[-1] * STRIDE
    return torch.where(-nearness < reach**2, moved, points).transpose(1, 2)


def _angle(encoded: Tensor) -> Tensor:
    return atan2(2 * encoded[..., 1] - 1, 2 * encoded[..., 0] - 1)


def _has_stem(regressed: Tensor, length: Tensor) -> Tensor:
    """Infers a stem from its length, since a stemless leaf's points 0-2 are on its base."""
    offsets = regressed[:, :, :BASE] - regressed[:, :, BASE : BASE + 1]
    stem = (offsets * offsets).sum(dim=-1).amax(dim=-1).sqrt()
    return stem / (stem + _MIN_STEM_LENGTH * length)
