"""Pseudo-labels pictures with a teacher, using as many flips and scales as time allows."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, groupby

import numpy as np

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.console import progress_bar
from rumex_perception.imaging.letterbox import Letterbox, padded
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import Leaves
from rumex_training.adaptation.consensus import Consensus, merge
from rumex_training.network.base import FLIPS, Flip, LeafNetwork
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.network.inference import FAINTEST_LEAF, unflipped

_ZOOMS = (1.0, 0.8, 1.2, 1.0, 0.9, 1.1, 0.7, 1.3)  # the scale factor of each successive view
# The teacher does best at these median leaf lengths, in pixels. It misses the stems of shorter
# leaves, and splits longer blades.
_BEST_LEAF_LENGTHS = (50, 115)
_SECOND_WEIGHT = 0.35  # the second network's share of a leaf's score
# The second network detects leaves better than it places keypoints, so its shapes weigh little.
_SECOND_PRECISION = 0.1
_GPU_BATCH = 8  # pictures; a CPU gains nothing from several


@dataclass(frozen=True)
class Allowance:
    """The budget for labelling.

    When `seconds` run out, pictures may stay unlabelled. `passes`, the total of the teacher's
    forward passes, only lowers the number of views per picture.
    """

    views: int
    seconds: float = math.inf
    passes: float = math.inf


@dataclass(frozen=True)
class Labeller:
    teacher: LeafNetwork
    second: LeafNetwork | None = None  # a cheap network whose errors differ from the teacher's
    species: bool = True  # whether leaves that look like another weed's score lower

    @property
    def is_foundation(self) -> bool:
        return isinstance(self.teacher, FoundationNetwork)

    def of_any_species(self) -> "Labeller":
        return replace(self, species=False)

    @staticmethod
    def scale_for(median_leaf: float | None, preferred: float) -> float:
        """The scale nearest to `preferred` at which leaves have a length that suits the teacher.

        It is at most 1, since enlarging a picture only adds false detections on clover.
        """
        if median_leaf is not None:
            preferred = float(np.clip(preferred, *np.divide(_BEST_LEAF_LENGTHS, median_leaf)))
        return min(preferred, 1)

    def find(self, image: RgbImage, scale: float, flip: Flip = FLIPS[0]) -> Leaves:
        """Runs the teacher once, on one view."""
        return self._run(self.teacher, [image], scale, [flip])[0][0]

    def label(
        self, images: Sequence[RgbImage], scale: float, allowance: Allowance
    ) -> dict[int, Consensus]:
        """Returns leaves by picture index. Every picture gets one view before any gets two."""
        deadline = time.monotonic() + allowance.seconds
        views: dict[int, list[Leaves]] = defaultdict(list)
        second_views: dict[int, list[Leaves]] = {}
        rounds = int(np.clip(allowance.passes / max(len(images), 1), 1, allowance.views))
        order = spread_order(len(images))
        batch_size = 1 if next(self.teacher.parameters()).is_cpu else _GPU_BATCH
        with progress_bar("Labelling") as progress:
            for view, zoom in enumerate(_ZOOMS[:rounds]):
                started = time.monotonic()
                for done in range(0, len(order), batch_size):
                    if done and not view and time.monotonic() > deadline:
                        break
                    rows = order[done : done + batch_size]
                    batch = [images[row] for row in rows]
                    found = self._run(self.teacher, batch, scale * zoom, [FLIPS[view % 4]])
                    for row, leaves in zip(rows, found, strict=True):
                        views[row] += leaves
                    if self.second and not view:
                        found = self._run(self.second, batch, scale, FLIPS)
                        second_views.update(zip(rows, found, strict=True))
                    progress(view * len(images) + done + len(rows), rounds * len(images))
                next_round = (time.monotonic() - started) * (_ZOOMS[(view + 1) % 8] / zoom) ** 2
                if len(views) < len(images) or time.monotonic() + next_round > deadline:
                    break
        return {
            index: _merged(views[index], second_views.get(index, [])) for index in sorted(views)
        }

    def _run(
        self, network: LeafNetwork, images: list[RgbImage], scale: float, flips: Sequence[Flip]
    ) -> list[list[Leaves]]:
        """The leaves in each flip of each picture. Consecutive equal sizes share a batch."""
        found = []
        for (width, height), same_size in groupby(images, size_of):
            size = padded(width * scale, height * scale)
            letterbox = Letterbox.fit(Window(0, 0, width, height), size, scale)
            views = [each[::y, ::x] for each in map(letterbox.cut, same_size) for x, y in flips]
            found += [
                letterbox.restore(unflipped(leaves.above(FAINTEST_LEAF), flip, size))
                for leaves, flip in zip(network.find(views, self.species), cycle(flips))
            ]
        return [found[first : first + len(flips)] for first in range(0, len(found), len(flips))]


def _merged(teacher: list[Leaves], second: list[Leaves]) -> Consensus:
    weights = [(1 - _SECOND_WEIGHT) / len(teacher)] * len(teacher)
    weights += [_SECOND_WEIGHT / len(FLIPS)] * len(second)
    return merge(teacher + second, weights, [1] * len(teacher) + [_SECOND_PRECISION] * len(second))


def spread_order(count: int) -> list[int]:
    """A low-discrepancy order of the indices: any prefix is spread over the whole recording."""
    golden = (math.sqrt(5) - 1) / 2
    return sorted(range(count), key=lambda index: index * golden % 1)
