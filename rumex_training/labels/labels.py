"""The ground truth for one image."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rumex_perception.arrays import Bools, Floats, RgbImage
from rumex_perception.leaves import BASE, KEYPOINTS, Leaves, axes_along


@dataclass(frozen=True, eq=False)
class Labels:
    leaves: Leaves
    difficult: Bools  # scoring and training ignore such a leaf, whether it is found or missed
    outlines: tuple[Floats, ...]  # each blade's polygon, M x 2; its box's corners if none was drawn
    roots: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    # Polygons around whole plants whose leaves are not labelled one by one.
    docks: tuple[Floats, ...] = ()
    other_weeds: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, leaves: Leaves, difficult: Bools | None = None) -> Labels:
        """Labels that have boxes and no outlines."""
        flags = np.zeros(len(leaves), bool) if difficult is None else difficult
        return cls(leaves, flags, tuple(leaves.corners))

    @classmethod
    def traced(
        cls, outlines: Sequence[Floats], polylines: Sequence[Floats], difficult: Sequence[bool]
    ) -> Labels:
        """Labels from blades and their polylines, already paired."""
        leaves = [leaf_around(*pair) for pair in zip(outlines, polylines, strict=True)]
        return cls(Leaves.concatenate(leaves), np.array(difficult, bool), tuple(outlines))

    @classmethod
    def concatenate(cls, parts: Sequence[Labels]) -> Labels:
        return cls(
            Leaves.concatenate([part.leaves for part in parts]),
            np.concatenate([part.difficult for part in parts]),
            sum((part.outlines for part in parts), ()),
            np.concatenate([part.roots for part in parts]),
            sum((part.docks for part in parts), ()),
            sum((part.other_weeds for part in parts), ()),
        )

    @cached_property
    def counted(self) -> Leaves:
        return self.leaves[~self.difficult]

    def transformed(self, matrix: Floats) -> Labels:
        def moved(shapes: Sequence[Floats]) -> tuple[Floats, ...]:
            return tuple(shape @ matrix[:2, :2].T + matrix[:2, 2] for shape in shapes)

        return Labels(
            self.leaves.transformed(matrix),
            self.difficult,
            moved(self.outlines),
            moved([self.roots])[0],
            moved(self.docks),
            moved(self.other_weeds),
        )


@dataclass(frozen=True, eq=False)
class LabelledImage:
    name: str
    labels: Labels
    read: Callable[[], RgbImage]  # picklable, for loader processes


def all_keypoints(polyline: Floats) -> Floats:
    """Eight points from a polyline of 8, or of 5 where the stem can't be seen."""
    return polyline if len(polyline) == KEYPOINTS else np.vstack([polyline[[0] * BASE], polyline])


def leaf_around(outline: Floats, polyline: Floats) -> Leaves:
    """One leaf, its box enclosing `outline` along the polyline's principal axis."""
    centred = polyline - polyline.mean(axis=0)
    (xx, xy), (_, yy) = centred.T @ centred
    angle = np.arctan2(2 * xy, xx - yy) / 2
    axes = axes_along(angle)
    if axes[0] @ (polyline[-1] - polyline[0]) < 0:
        axes = -axes
    projected = outline @ axes.T
    low, high = projected.min(axis=0), projected.max(axis=0)
    return Leaves(
        score=np.ones(1),
        center=((low + high) / 2 @ axes)[None],
        length=(high - low)[:1],
        width=(high - low)[1:],
        angle=np.arctan2(axes[:1, 1], axes[:1, 0]),
        keypoints=all_keypoints(polyline)[None],
        has_stem=np.array([len(polyline) == KEYPOINTS]),
    )
