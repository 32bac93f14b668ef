"""From the `fast` network's maps to leaves, in operators that every runtime has."""

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from rumex_perception.leaves import BASE, STEM_END, TIP
from rumex_training.network.base import Detections, Maps
from rumex_training.network.fast import layout
from rumex_training.network.fast.layout import STRIDE

ROWS = 48
_SAME_LEAF = 0.3  # centres nearer than this share of the better box's sides
_VOTE_REACH = 0.12  # of the leaf's length
_OWN_VOTE = 0.02  # the weight of the estimate from the centre, against the marks' votes


def decode(heads: Maps) -> Detections:
    heat = heads["heat"].sigmoid()
    peaks = heat * (heat >= max_pool2d(heat, 3, stride=1, padding=1))
    score, index = peaks.flatten(1).topk(min(ROWS, peaks[0].numel()))
    columns = heat.shape[3]
    cells = torch.stack([index - index // columns * columns, index // columns], dim=-1)
    said = _consensus(heads, heat, (cells + 0.5) * STRIDE)

    center = said["shift"]
    length, width = (layout.UNIT_LENGTH * said["size"].clamp(-4, 4).exp()).unbind(-1)
    half_turn = torch.atan2(said["axis"][..., 1], said["axis"][..., 0]) / 2
    axis = torch.stack([half_turn.cos(), half_turn.sin()], dim=-1)
    forwards = (said["heading"] * axis).sum(-1, keepdim=True) >= 0
    direction = torch.where(forwards, axis, -axis)
    template = heat.new_tensor(layout.TEMPLATE)[:, None] * direction[:, :, None]
    shape = template + said["bend"].unflatten(-1, (-1, 2))
    rough = center[:, :, None] + length[..., None, None] * shape
    has_stem = said["stem"][..., 0].sigmoid()
    keypoints = _refined(heads, rough, length, has_stem)

    score = score * _unrepeated(score, center, direction, length, width)
    angle = torch.atan2(direction[..., 1], direction[..., 0])
    return Detections(score, center, length, width, angle, keypoints, has_stem)


def _around(maps: Tensor, points: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The cells around B x N points: their values, B x N x cells x C, and their centres."""
    batch, channels, rows, columns = maps.shape
    steps = torch.arange(-radius, radius + 1, device=maps.device, dtype=points.dtype)
    window = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).flatten(0, 1)
    cells = (points / STRIDE).floor()[:, :, None] + window
    cells = torch.where(cells > 0, cells, 0)  # unlike a clamp, this also keeps NaN on the map
    cells = torch.minimum(cells, points.new_tensor([columns - 1, rows - 1]))
    first = torch.arange(batch, device=maps.device)[:, None, None] * rows * columns
    index = first + (cells[..., 1] * columns + cells[..., 0]).long()
    values = maps.permute(0, 2, 3, 1).reshape(-1, channels).index_select(0, index.flatten())
    return values.unflatten(0, index.shape), (cells + 0.5) * STRIDE


def _consensus(heads: Maps, heat: Tensor, peaks: Tensor) -> Maps:
    """What the cells at each peak say, weighted by their heat; `shift` becomes the centre."""
    maps = torch.cat([heat, *(heads[name] for name in layout.LEAF_HEADS)], dim=1)
    values, places = _around(maps, peaks, radius=1)
    weight = values[..., :1] ** 3 + 1e-12
    weight = (weight / weight.sum(dim=2, keepdim=True)).transpose(2, 3)
    counts = [layout.CHANNELS[name] for name in layout.LEAF_HEADS]
    means = (weight @ values[..., 1:])[:, :, 0].split(counts, dim=-1)
    said = dict(zip(layout.LEAF_HEADS, means, strict=True))
    return said | {"shift": (weight @ places)[:, :, 0] + said["shift"] * layout.SHIFT_UNIT}


def _refined(heads: Maps, rough: Tensor, length: Tensor, has_stem: Tensor) -> Tensor:
    """Move each keypoint to where the nearby cells that see its mark put it."""
    reach = (_VOTE_REACH * length).clamp(min=STRIDE / 2)

    def voted(kind: int, points: Tensor) -> Tensor:
        maps = [heads["mark"][:, kind : kind + 1].sigmoid(), heads["vote"][:, 2 * kind :][:, :2]]
        values, places = _around(torch.cat(maps, dim=1), points.flatten(1, 2), radius=2)
        values, places = (part.unflatten(1, points.shape[1:3]) for part in (values, places))
        moves = places + values[..., 1:] * STRIDE - points[:, :, :, None]
        distances = (moves**2).sum(-1) / reach[..., None, None] ** 2
        weight = values[..., 0] ** 2 * torch.exp(-distances / 2)
        pull = (weight[..., None, :] @ moves)[..., 0, :]
        return points + pull / (weight.sum(-1, keepdim=True) + _OWN_VOTE)

    stem_end = voted(layout.STEM_END_MARK, rough[:, :, STEM_END : STEM_END + 1])
    base = voted(layout.BASE_MARK, rough[:, :, BASE : BASE + 1])
    vein = voted(layout.VEIN_MARK, rough[:, :, BASE + 1 : TIP])
    tip = voted(layout.TIP_MARK, rough[:, :, TIP:])
    share = rough.new_tensor([0, 1 / 3, 2 / 3])[:, None]
    end_moved, base_moved = stem_end - rough[:, :, :1], base - rough[:, :, BASE : BASE + 1]
    stem = rough[:, :, :BASE] + (1 - share) * end_moved + share * base_moved
    stem = torch.where(has_stem[..., None, None] > 0.5, stem, base)
    return torch.cat([stem, base, vein, tip], dim=2)


def _unrepeated(
    score: Tensor, center: Tensor, direction: Tensor, length: Tensor, width: Tensor
) -> Tensor:
    """0 for a row whose centre lies in the middle of an earlier, better row's box; else 1."""
    dx, dy = (center[:, None] - center[:, :, None]).unbind(-1)
    cos, sin = direction[..., :1], direction[..., 1:]
    along = (dx * cos + dy * sin) / length[..., None]
    across = (dy * cos - dx * sin) / width[..., None]
    order = torch.arange(score.shape[1], device=score.device)
    repeats = (along**2 + across**2 < _SAME_LEAF**2) & (order[:, None] < order)
    return 1 - repeats.to(score.dtype).amax(dim=1)
