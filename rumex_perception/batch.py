"""Runs the detector on many frames, for throughput rather than latency.

Frames are read ahead, a JPEG is decoded no larger than the network needs it, and a CPU runs the
network on several frames at once, which uses its cores better than sharing each frame among them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from rumex_perception.arrays import RgbImage
from rumex_perception.detector import Detector
from rumex_perception.formats.jsonl import FAINTEST, at_threshold
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region, Window
from rumex_perception.leaves import Leaves
from rumex_perception.parallel import MOST_WORKERS, ordered_map, usable_cores
from rumex_perception.plants import FrameDetections
from rumex_perception.recordings.frames import Frame, read_ahead


@dataclass(frozen=True, eq=False)
class ProcessedFrame:
    """A frame and its detections, in full-size pixels even if it was decoded at a smaller size."""

    frame: Frame
    stamp: int | None
    picture: Reduced
    window: Window | None  # the detector's region, or None for the whole frame
    reported: FrameDetections
    all_leaves: Leaves  # includes leaves below the threshold, which average precision needs

    @cached_property
    def image(self) -> RgbImage:
        return self.picture.image if self.picture.factor == 1 else self.frame.image()


def threads_for(frame_count: int = MOST_WORKERS) -> int:
    """The `threads` for `Detector.open`, so that its threads and the workers fill the cores."""
    return usable_cores() - min(usable_cores(), MOST_WORKERS, frame_count) + 1


def detect_frames(
    detector: Detector, frames: Iterable[Frame], *, skip_unreadable: bool = True
) -> Iterator[ProcessedFrame]:
    """Yields the results in the order of `frames`."""
    sensitive = replace(detector, threshold=min(detector.threshold, FAINTEST))

    def read(frame: Frame) -> tuple[Reduced, int | None]:
        return frame.reduced(detector.reduction), frame.stamp

    def detect(loaded: tuple[Frame, tuple[Reduced, int | None]]) -> ProcessedFrame:
        frame, (picture, stamp) = loaded
        full_size = cache(lambda: picture.image if picture.factor == 1 else frame.image())
        found = sensitive.both_looks(picture, full_size)
        window = None if detector.region == Region() else detector.region.window_in(picture.size)
        reported = at_threshold(found.candidates, detector.threshold)
        return ProcessedFrame(frame, stamp, picture, window, reported, found.leaves)

    workers = None if detector.backend.name == "cpu" else 1
    return ordered_map(detect, read_ahead(frames, read, skip_unreadable), workers)
