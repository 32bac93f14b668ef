"""How long each stage from a frame to its plants takes."""

import time
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import cv2
import numpy as np

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.inference.model import Model

CAMERA_SIZE = (1280, 720)


class Percentiles(NamedTuple):
    """Percentiles of a duration, in milliseconds."""

    p50: float
    p95: float
    p99: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Percentiles":
        return cls(*(1000 * np.percentile(seconds, (50, 95, 99))).tolist())


def time_stages(
    detector: Detector, frames: Sequence[RgbImage], repeats: int
) -> dict[str, Percentiles]:
    """Times `repeats` runs, cycling through `frames`, after one run to warm up."""
    timings = [_time_frame(detector, frame) for frame in islice(cycle(frames), repeats + 1)][1:]
    stages = dict.fromkeys(stage for timing in timings for stage in timing)
    return {
        stage: Percentiles.of([timing[stage] for timing in timings if stage in timing])
        for stage in stages
    }


def _time_frame(detector: Detector, frame: RgbImage) -> dict[str, float]:
    """The total is a frame's cost in the node, where second looks have a thread of their own."""
    start = time.perf_counter()
    detections = detector.first_look(Reduced(frame))
    detected = time.perf_counter()
    rosettes = detections.rosettes
    end = time.perf_counter()
    seconds = {**detections.seconds, "plants": end - detected, "total": end - start}
    if detector.second_look and rosettes:
        detector.second_look.look(frame, rosettes[0].members)
        seconds["second look at one plant"] = time.perf_counter() - end
    return seconds


def sample_frame(model: Model, size: Size = CAMERA_SIZE) -> RgbImage:
    """The model's reference picture at camera size, so that a timed run has leaves to process."""
    assert model.info.reference is not None, "no backend opens without one"
    return cv2.resize(model.info.reference.picture(model.input_size), size)
