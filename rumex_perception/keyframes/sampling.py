"""Decides which frames of a field are decoded and judged. A long bag has far more than needed."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rumex_perception.recordings.field import Field
from rumex_perception.recordings.frames import Frame
from rumex_perception.recordings.video.reader import Video

Progress = Callable[[int, int], None]  # called with the frames judged so far, and their total

_SAMPLES_A_SECOND = 3  # at a weeding robot's speed, closer frames show the same plants
_FEWEST_SAMPLES = 300
# The limits for each frame to be chosen. The upper one suffices if one frame in 20 has a plant.
_SAMPLES_A_CHOSEN_FRAME = (1.5, 20)


@dataclass(frozen=True, kw_only=True)
class ChosenFrame(Frame):
    """`image()` reads the whole frame, not only the region, from the recording again."""

    index: int  # its place among all the frames of the field
    leaves: int = 0  # how many the detector saw


def sample_frames(field: Field, count: int, progress: Progress) -> Iterator[ChosenFrame]:
    """Enough frames to choose `count` from, spread evenly over each camera's recording."""
    wanted = _sampled_numbers(field, count)
    total, done = sum(map(len, wanted.values())), 0
    passed: Counter[str] = Counter()
    for index, frame in enumerate(field):
        if passed[frame.camera] in wanted[frame.camera]:
            yield ChosenFrame(**vars(frame), index=index)
            progress(done := done + 1, total)
        passed[frame.camera] += 1


def _sampled_numbers(field: Field, count: int) -> dict[str, set[int]]:
    """For each `Frame.camera`, the frames to sample, numbered through all of that camera's inputs.

    Cameras share the samples by how long they recorded, so a faster camera gets no more of them.
    """
    frames: Counter[str] = Counter()
    demand: dict[str, float] = defaultdict(float)
    for part in field.parts:
        camera = "" if isinstance(part, Frame | Video) else part.camera
        frames[camera] += 1 if isinstance(part, Frame) else part.frame_count
        demand[camera] += 1 if isinstance(part, Frame) else max(part.seconds * _SAMPLES_A_SECOND, 1)
    fewest, most = (max(ratio * count, _FEWEST_SAMPLES) for ratio in _SAMPLES_A_CHOSEN_FRAME)
    total_demand, rng = sum(demand.values()), np.random.default_rng(0)
    factor = min(max(total_demand, fewest), most) / total_demand
    numbers = {}
    for camera, available in frames.items():
        samples = min(max(round(factor * demand[camera]), 1), available)
        edges = np.arange(samples + 1) * available // samples
        # Each sample is random within its stretch, as a fixed stride could alias with a loop.
        numbers[camera] = set(rng.integers(edges[:-1], edges[1:]).tolist())
    return numbers
