"""Finds the usable, distinct views among sampled frames, in one pass that keeps no pixels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.region import Region
from rumex_perception.keyframes.quality import Appearance
from rumex_perception.keyframes.sampling import ChosenFrame
from rumex_perception.recordings.frames import decoded

_RECENT_VIEWS = 500  # a frame is compared with this many of the latest views
_CLEARLY_SHARPER = 1.05
_NEIGHBOURS = 15  # a view's sharpness is compared with this many views on each side
_BLUR_THRESHOLD = 0.7  # as a share of the upper quartile of the neighbours' sharpness


class Candidate(NamedTuple):
    frame: ChosenFrame
    appearance: Appearance


@dataclass
class Scan:
    views: list[Candidate]  # in recording order
    badly_exposed: int = 0
    repeated: int = 0

    @classmethod
    def of(
        cls,
        frames: Iterable[ChosenFrame],
        region: Region,
        count_leaves: Callable[[RgbImage], int],
        observe: Callable[[RgbImage], object],
    ) -> Scan:
        scan = cls([])
        for frame, image in decoded(frames):
            cropped = region.within(image).cut(image)
            appearance = Appearance.of(cropped)
            if appearance.well_exposed:
                observe(cropped)
            slot = scan._slot_for(appearance)
            if slot is not None:
                view = Candidate(replace(frame, leaves=count_leaves(image)), appearance)
                scan.views[slot : slot + 1] = [view]
        scan.views.sort(key=lambda view: view.frame.index)
        return scan

    def _slot_for(self, appearance: Appearance) -> int | None:
        """The index in `views` at which to store the frame, or None to drop it.

        A new view is appended. A repeated view replaces the stored one only if it is sharper.
        """
        if not appearance.well_exposed:
            self.badly_exposed += 1
            return None
        for slot in islice(reversed(range(len(self.views))), _RECENT_VIEWS):
            known = self.views[slot].appearance
            if appearance.same_view_as(known):
                self.repeated += 1
                return slot if appearance.sharpness > _CLEARLY_SHARPER * known.sharpness else None
        return len(self.views)


def without_blurred(views: Sequence[Candidate]) -> list[Candidate]:
    """Drops the views that are much less sharp than the nearby views of the same camera.

    Pass plants and grass separately: beside fine grass, a sharp frame of leaves seems blurred.
    """
    by_camera: dict[str, list[Candidate]] = defaultdict(list)
    for view in views:
        by_camera[view.frame.camera].append(view)
    sharp = []
    for own in by_camera.values():
        sharpness = [view.appearance.sharpness for view in own]
        for index, view in enumerate(own):
            nearby = sharpness[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]
            if sharpness[index] >= _BLUR_THRESHOLD * np.percentile(nearby, 75):
                sharp.append(view)
    return sorted(sharp, key=lambda view: view.frame.index)
