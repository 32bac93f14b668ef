"""The ground that was seen well enough to find a plant on it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon
from shapely.affinity import translate

from rumex_perception.arrays import Floats

_BATCH = 256  # overlaps that are united at a time, to bound memory
_TOLERANCE = 0.005  # metres


class Coverage:
    """One camera's strip of ground.

    Ground counts only where two frames in a row show it, since one frame never confirms a plant.
    """

    def __init__(self) -> None:
        self._last: Polygon | None = None
        self._recent: list[Geometry] = []
        self._united: list[Geometry] = []
        self._of_earlier_drives: list[Geometry] = []
        self._overlap_sum, self._pair_count = 0.0, 0

    def add(self, footprint: Floats) -> None:
        """`footprint` has the x and y of a frame's corners on the map."""
        last, self._last = self._last, None
        if not np.isfinite(footprint).all():
            return
        self._last = shapely.multipoints(footprint).convex_hull
        if last is not None and last.area:
            self._recent.append(last & self._last)
            self._overlap_sum += self._recent[-1].area / last.area
            self._pair_count += 1
        if len(self._recent) == _BATCH:
            self._united.append(shapely.union_all(self._recent).simplify(_TOLERANCE))
            self._recent = []

    def interrupt(self) -> None:
        """The next frame does not follow the last, as after a fault."""
        self._last = None

    def end_drive(self, shift: Floats) -> None:
        """`shift` is how far the drive has been moved since its frames were added."""
        pieces = [*self._united, *self._recent]
        self._of_earlier_drives += [translate(piece, *shift) for piece in pieces]
        self._last, self._united, self._recent = None, [], []

    @property
    def overlap(self) -> float:
        """The mean share of a frame that the next shows too. Less than a half leaves gaps."""
        return self._overlap_sum / self._pair_count if self._pair_count else 1.0

    @property
    def pieces(self) -> list[Geometry]:
        return [*self._of_earlier_drives, *self._united, *self._recent]


def covered_ground(strips: Iterable[Coverage]) -> MultiPolygon:
    """The union of the cameras' strips."""
    union = shapely.union_all([piece for strip in strips for piece in strip.pieces])
    parts = shapely.get_parts(union.simplify(_TOLERANCE))
    orient = shapely.geometry.polygon.orient
    return MultiPolygon([orient(part) for part in parts if part.area > _TOLERANCE**2])
