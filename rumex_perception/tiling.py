"""Finds small leaves in a picture that is much larger than the network's input."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from rumex_perception.imaging.region import Window
from rumex_perception.leaves import Leaves

_LARGEST_FRAME = 1920 * 1080  # a camera's frames are never tiled, since the node doesn't tile them
_LEAST_SCALE = 0.4  # nor is a picture that is downscaled less than this
_FINEST_SCALE = 0.7  # tiles are halved until they are downscaled no more than this
_LEGIBLE_LENGTH = 50  # of a leaf, in the input's pixels
_SURE = 0.5  # the score of the leaves that are measured
_OVERLAP = 0.12  # of a tile, on each side of the part that it answers for


def tiled_if_small(
    leaves: Leaves,
    window: Window,
    find: Callable[[Window], Leaves],
    scale_of: Callable[[Window], float],
) -> Leaves:
    """Splits the window into ever smaller tiles, until the leaves that show are large enough.

    `leaves` are those of the whole window. `find` gives a tile's leaves, and `scale_of` the factor
    by which it scales that tile.
    """
    scale, count = scale_of(window), 1
    if scale >= _LEAST_SCALE or window.width * window.height <= _LARGEST_FRAME:
        return leaves
    while scale < _FINEST_SCALE and not _are_legible(leaves, scale):
        count *= 2
        tiles = list(_tiles(window, count))
        leaves = Leaves.concatenate([_centred_in(find(tile), core) for tile, core in tiles])
        scale = min(scale_of(tile) for tile, _ in tiles)
    return leaves


def _are_legible(leaves: Leaves, scale: float) -> bool:
    sure = leaves.above(_SURE)
    return len(sure) > 0 and bool(np.median(sure.length) * scale >= _LEGIBLE_LENGTH)


def _tiles(window: Window, count: int) -> Iterator[tuple[Window, Window]]:
    """About `count` squared tiles, each with its core. The cores cover the window exactly once."""
    side = math.sqrt(window.width * window.height) / count
    margin = round(side * _OVERLAP / (1 - 2 * _OVERLAP))
    columns, rows = (
        pairwise(np.linspace(0, length, max(round(length / side), 1) + 1).astype(int).tolist())
        for length in (window.width, window.height)
    )
    for (left, right), (top, bottom) in product(columns, rows):
        x, y = max(left - margin, 0), max(top - margin, 0)
        width = min(right + margin, window.width) - x
        height = min(bottom + margin, window.height) - y
        yield (
            Window(window.left + x, window.top + y, width, height),
            Window(window.left + left, window.top + top, right - left, bottom - top),
        )


def _centred_in(leaves: Leaves, core: Window) -> Leaves:
    offset = leaves.center - (core.left, core.top)
    return leaves[((offset >= 0) & (offset < (core.width, core.height))).all(axis=1)]
