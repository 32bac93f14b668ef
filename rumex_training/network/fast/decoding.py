"""Decodes the `fast` network's maps to leaves, using only operators that every runtime has."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from rumex_training.network.base import Detections, Maps
from rumex_training.network.fast import layout
from rumex_training.network.fast.layout import STRIDE
from rumex_training.network.fast.neighbours import Neighbours
from rumex_training.network.operators import atan2, column_and_row

ROWS = 128
# NMS merges leaves whose centres are closer than this fraction of the better box's sides.
_NMS_DISTANCE = 0.3
_VOTE_SIGMA = 0.1  # the standard deviation of a vote's distance weight, in leaf lengths
_COARSE_WEIGHT = 0.02  # the weight of the coarse keypoint, against the cells' votes


def decode(heads: Maps) -> Detections:
    heat = heads["heat"].sigmoid()
    peaks = (heat * (heat >= max_pool2d(heat, 3, stride=1, padding=1))).flatten(1)
    # With dynamic shapes the count is symbolic, but every allowed input has at least ROWS cells.
    rows = min(ROWS, count) if isinstance(count := peaks.shape[1], int) else ROWS
    score, index = peaks.topk(rows)
    cells = column_and_row(index, heat.shape[3])
    predicted, place = _pool_by_heat(heads, layout.LEAF_HEADS, heat, (cells + 0.5) * STRIDE)

    center = place + predicted["shift"] * layout.SHIFT_UNIT
    length, width = (layout.UNIT_LENGTH * predicted["size"].clamp(-4, 4).exp()).unbind(-1)
    axis_angle = atan2(predicted["axis"][..., 1], predicted["axis"][..., 0]) / 2
    axis = torch.stack([axis_angle.cos(), axis_angle.sin()], dim=-1)
    forwards = (predicted["heading"] * axis).sum(-1, keepdim=True) >= 0
    direction = torch.where(forwards, axis, -axis)
    template = heat.new_tensor(layout.TEMPLATE)[:, None] * direction[:, :, None]
    shape = template + predicted["bend"].unflatten(-1, (-1, 2))
    coarse = center[:, :, None] + length[..., None, None] * shape
    keypoints, has_stem = _keypoints(heads, coarse, length)

    score = score * _nms(score, center, direction, length, width)
    if "dock" in heads:
        score = score * _species_factor(heads["dock"].flatten(1).gather(1, index), length)
    angle = atan2(direction[..., 1], direction[..., 0])
    return Detections(score, center, length, width, angle, keypoints, has_stem)


def _species_factor(logit: Tensor, length: Tensor) -> Tensor:
    """Lowers the score of what looks like another weed, if it is large enough to tell."""
    shortest, full_effect = layout.SPECIES_LENGTHS
    detail = ((length - shortest) / (full_effect - shortest)).clamp(0, 1)
    return 1 - (1 - layout.OTHER_WEED_SCORE) * detail * (-logit).sigmoid()


def _pool_by_heat(
    heads: Maps, names: Sequence[str], heat: Tensor, points: Tensor
) -> tuple[Maps, Tensor]:
    """The heat-weighted mean of the predictions and positions of 3 x 3 cells at each point."""
    around = Neighbours.of(points, heat.shape[2:], radius=1)
    weight = around.read(heat) ** 3 + 1e-12
    weight = weight / weight.sum(dim=2, keepdim=True)
    values = around.read(torch.cat([heads[name] for name in names], dim=1))
    values = torch.cat([values, around.x, around.y], dim=1)
    means = (weight * values).sum(dim=2).transpose(1, 2)
    *predicted, place = means.split([*(layout.CHANNELS[name] for name in names), 2], dim=-1)
    return dict(zip(names, predicted, strict=True)), place


def _keypoints(heads: Maps, coarse_vein: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
    """Returns all eight keypoints, and the probability that the leaf has a stem."""
    marks, sigma = heads["mark"].sigmoid(), (_VOTE_SIGMA * length).clamp(min=STRIDE / 2)
    vote_maps = torch.cat([marks * marks, heads["vote"][:, 0::2], heads["vote"][:, 1::2]], dim=1)
    vein = coarse_vein + _refine_by_votes(vote_maps, layout.VEIN_MARKS, coarse_vein, sigma)
    base = vein[:, :, :1]
    base_heat = marks[:, layout.BASE_MARK : layout.BASE_MARK + 1]
    predicted, _ = _pool_by_heat(heads, layout.STEM_HEADS, base_heat, base[:, :, 0])
    has_stem = predicted["stem"][..., 0].sigmoid()
    stem = base + predicted["stalk"].unflatten(-1, (-1, 2)) * layout.SHIFT_UNIT
    end_moved = _refine_by_votes(vote_maps, [layout.STEM_END_MARK], stem[:, :, :1], sigma)
    stem = stem + end_moved * stem.new_tensor([1, 2 / 3, 1 / 3])[:, None]
    stem = torch.where(has_stem[..., None, None] > 0.5, stem, base)
    return torch.cat([stem, vein], dim=2), has_stem


def _refine_by_votes(
    vote_maps: Tensor, kinds: Sequence[int], points: Tensor, sigma: Tensor
) -> Tensor:
    """The offsets that move B x N x K points to the weighted mean of nearby cells' votes.

    `kinds` gives the mark channel of each of the K points. `vote_maps` holds every kind's weight,
    then every kind's x vote, then every kind's y vote.
    """
    flat = points.flatten(1, 2)
    around = Neighbours.of(flat, vote_maps.shape[2:], radius=2)
    layers = around.index.new_tensor([*kinds] * points.shape[1])
    confidence, vote_x, vote_y = around.read(vote_maps.unflatten(1, (3, -1)), layers).split(
        1, dim=1
    )
    dx = around.x + vote_x * STRIDE - flat[:, None, None, :, 0]
    dy = around.y + vote_y * STRIDE - flat[:, None, None, :, 1]
    falloff = (-0.5 / sigma**2)[..., None].expand(points.shape[:3]).flatten(1)[:, None, None]
    weight = confidence * torch.exp((dx * dx + dy * dy) * falloff)
    pull = torch.cat([(weight * dx).sum(dim=2), (weight * dy).sum(dim=2)], dim=1)
    return (pull / (weight.sum(dim=2) + _COARSE_WEIGHT)).transpose(1, 2).reshape(points.shape)


def _nms(score: Tensor, center: Tensor, direction: Tensor, length: Tensor, width: Tensor) -> Tensor:
    """Non-maximum suppression: 0 for a leaf centred near a higher-scoring one, else 1."""
    dx, dy = (each[:, None] - each[:, :, None] for each in center.unbind(-1))
    cos, sin = direction[..., :1], direction[..., 1:]
    along = (dx * cos + dy * sin) / length[..., None]
    across = (dy * cos - dx * sin) / width[..., None]
    order = torch.arange(score.shape[1], device=score.device)
    duplicates = (along**2 + across**2 < _NMS_DISTANCE**2) & (order[:, None] < order)
    return 1 - duplicates.to(score.dtype).amax(dim=1)
