"""Chooses the frames to adapt to: sharp, well exposed, distinct, and mostly of plants."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region
from rumex_perception.keyframes.sampling import ChosenFrame, Progress, sample_frames
from rumex_perception.keyframes.views import Candidate, Scan, without_blurred
from rumex_perception.recordings.field import Field

logger = logging.getLogger(__name__)

DEFAULT_COUNT = 200
_GRASS_SHARE = 0.1
_LEAVES_OF_A_CERTAIN_PLANT = 3  # false detections seldom come several to a frame
_FEWEST_GRASS = 8  # frames; where plants are scarce, these hold the plants that the detector misses


class NoUsableFrames(RumexError):
    """The frames can be read, but show nothing."""


def choose_frames(
    field: Field,
    count: int = DEFAULT_COUNT,
    *,
    region: Region | None = None,
    detector: Detector | None = None,
    fill: bool = False,
    progress: Progress = lambda done, total: None,
    observe: Callable[[RgbImage], object] = lambda image: None,
) -> list[ChosenFrame]:
    """At most `count` frames, in recording order. Without a detector, plants are not preferred.

    With `fill`, grass makes up the count where plants are scarce. `observe` is called with the
    region of every well-exposed frame that is sampled.
    """
    if count < 1:
        raise RumexError(f"{count} frames can't be chosen. Ask for at least one.")
    region = region or (detector.region if detector else Region())
    samples = sample_frames(field, count, progress)
    scan = Scan.of(samples, region, _leaf_counter(detector, region), observe)
    if not scan.views:
        raise NoUsableFrames(
            f"All {scan.badly_exposed} frames looked at are black, burnt out or featureless. "
            "Uncover the lens, check the exposure, and record again."
        )
    plants = without_blurred([view for view in scan.views if view.frame.leaves])
    grass = without_blurred([view for view in scan.views if not view.frame.leaves])
    chosen = _mostly_plants(plants, grass, count, fill)
    blurred = len(scan.views) - len(plants) - len(grass)
    logger.info(
        f"Chose {len(chosen)} of {len(field)} frames. Passed over: {scan.badly_exposed} badly "
        f"exposed, {blurred} blurred, {scan.repeated} repeating a view."
    )
    _report_cameras(field, scan, chosen)
    if detector and not plants and not fill:
        logger.warning("The model saw no leaves, so the frames were chosen by their quality alone.")
    return sorted(chosen, key=lambda frame: frame.index)


def _leaf_counter(detector: Detector | None, region: Region) -> Callable[[RgbImage], int]:
    if detector is None:
        return lambda image: 0
    in_region = replace(detector, region=region)
    return lambda image: len(in_region.first_look(Reduced(image)).leaves)


def _mostly_plants(
    plants: list[Candidate], grass: list[Candidate], count: int, fill: bool
) -> list[ChosenFrame]:
    """Some grass is kept, or the model would learn that every frame holds a dock."""
    if not plants:
        return _best_of_each_stretch(grass, count)
    grass_share = min(int(count * _GRASS_SHARE), len(grass))
    chosen = _best_of_each_stretch(plants, count - grass_share)
    most_grass = count if fill else max(len(chosen) // 4, min(grass_share, _FEWEST_GRASS))
    return chosen + _best_of_each_stretch(grass, min(most_grass, count - len(chosen)))


def _best_of_each_stretch(views: Sequence[Candidate], count: int) -> list[ChosenFrame]:
    """Divides the views into `count` equal stretches, and returns the best frame of each.

    The stretches run camera by camera. Otherwise the sharpest camera would win every stretch.
    """
    views = sorted(views, key=lambda view: view.frame.camera)
    edges = np.linspace(0, len(views), min(count, len(views)) + 1).round().astype(int)
    return [max(views[start:stop], key=_quality).frame for start, stop in pairwise(edges)]


def _quality(view: Candidate) -> tuple[int, float]:
    return min(view.frame.leaves, _LEAVES_OF_A_CERTAIN_PLANT), view.appearance.sharpness


def _report_cameras(field: Field, scan: Scan, chosen: Sequence[ChosenFrame]) -> None:
    cameras = sorted({bag.camera for bag in field.bags if bag.camera})
    counts, usable = Counter(f.camera for f in chosen), {view.frame.camera for view in scan.views}
    if cameras:
        logger.info("By camera: %s.", ", ".join(f"{counts[name]} of {name}" for name in cameras))
    for name in cameras:
        if name not in usable:
            logger.warning(
                "%s gave no usable frame: all were unreadable, badly exposed, or the same as "
                "another camera's. Check its lens and its exposure.",
                name,
            )
