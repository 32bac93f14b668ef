"""From the `fast` network's maps to leaves, in operators that every runtime has."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import max_pool2d

from rumex_training.network.base import Detections, Maps
from rumex_training.network.fast import layout
from rumex_training.network.fast.layout import STRIDE

ROWS = 48
_SAME_LEAF = 0.3  # centres nearer than this share of the better box's sides
_VOTE_REACH = 0.1  # of the leaf's length
_OWN_VOTE = 0.02  # the weight of the estimate from the centre, against the marks' votes


def decode(heads: Maps) -> Detections:
    heat = heads["heat"].sigmoid()
    peaks = heat * (heat >= max_pool2d(heat, 3, stride=1, padding=1))
    score, index = peaks.flatten(1).topk(min(ROWS, peaks[0].numel()))
    columns = heat.shape[3]
    cells = torch.stack([index - index // columns * columns, index // columns], dim=-1)
    said, place = _consensus(heads, layout.LEAF_HEADS, heat, (cells + 0.5) * STRIDE)

    center = place + said["shift"] * layout.SHIFT_UNIT
    length, width = (layout.UNIT_LENGTH * said["size"].clamp(-4, 4).exp()).unbind(-1)
    half_turn = torch.atan2(said["axis"][..., 1], said["axis"][..., 0]) / 2
    axis = torch.stack([half_turn.cos(), half_turn.sin()], dim=-1)
    forwards = (said["heading"] * axis).sum(-1, keepdim=True) >= 0
    direction = torch.where(forwards, axis, -axis)
    template = heat.new_tensor(layout.TEMPLATE)[:, None] * direction[:, :, None]
    shape = template + said["bend"].unflatten(-1, (-1, 2))
    rough = center[:, :, None] + length[..., None, None] * shape
    keypoints, has_stem = _keypoints(heads, rough, length)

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


def _consensus(
    heads: Maps, names: Sequence[str], heat: Tensor, points: Tensor
) -> tuple[Maps, Tensor]:
    """What the cells around each point say, and where they lie, both weighted by their heat."""
    maps = torch.cat([heat, *(heads[name] for name in names)], dim=1)
    values, places = _around(maps, points, radius=1)
    weight = values[..., :1] ** 3 + 1e-12
    weight = (weight / weight.sum(dim=2, keepdim=True)).transpose(2, 3)
    means = (weight @ values[..., 1:])[:, :, 0].split([layout.CHANNELS[n] for n in names], dim=-1)
    return dict(zip(names, means, strict=True)), (weight @ places)[:, :, 0]


def _keypoints(heads: Maps, rough_vein: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
    """All eight, and how likely it is that there is a stem."""
    marks, reach = heads["mark"].sigmoid(), (_VOTE_REACH * length).clamp(min=STRIDE / 2)

    def voted(kind: int, points: Tensor) -> Tensor:
        """Moves points to where the nearby cells that see such a mark put it."""
        maps = [marks[:, kind : kind + 1], heads["vote"][:, 2 * kind : 2 * kind + 2]]
        values, places = _around(torch.cat(maps, dim=1), points.flatten(1, 2), radius=2)
        values, places = (part.unflatten(1, points.shape[1:3]) for part in (values, places))
        moves = places + values[..., 1:] * STRIDE - points[:, :, :, None]
        distances = (moves**2).sum(-1) / reach[..., None, None] ** 2
        weight = values[..., 0] ** 2 * torch.exp(-distances / 2)
        pull = (weight[..., None, :] @ moves)[..., 0, :]
        return points + pull / (weight.sum(-1, keepdim=True) + _OWN_VOTE)

    base = voted(layout.BASE_MARK, rough_vein[:, :, :1])
    vein = voted(layout.VEIN_MARK, rough_vein[:, :, 1:-1])
    tip = voted(layout.TIP_MARK, rough_vein[:, :, -1:])
    base_heat = marks[:, layout.BASE_MARK : layout.BASE_MARK + 1]
    said, _ = _consensus(heads, layout.STEM_HEADS, base_heat, base[:, :, 0])
    has_stem = said["stem"][..., 0].sigmoid()
    stem = base + said["stalk"].unflatten(-1, (-1, 2)) * layout.SHIFT_UNIT
    end_moved = voted(layout.STEM_END_MARK, stem[:, :, :1]) - stem[:, :, :1]
    stem = stem + end_moved * stem.new_tensor([1, 2 / 3, 1 / 3])[:, None]
    stem = torch.where(has_stem[..., None, None] > 0.5, stem, base)
    return torch.cat([stem, base, vein, tip], dim=2), has_stem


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
