"""Splits a field's frames into those to train on and those that the gate judges by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf

from rumex_perception.lessons import picture_key
from rumex_perception.recordings import Frame
from rumex_training.adaptation.field import FieldFrames
from rumex_training.data.examples import SortedPicture

# A robot at 0.5 m/s takes about this long to move on by one camera's view.
_MARGIN_NS = 2 * 10**9


@dataclass(frozen=True)
class FrameSplit:
    frames: FieldFrames
    training: list[int]  # rows of `frames`
    held_out: list[int]

    @classmethod
    def of(cls, frames: FieldFrames, originals: Sequence[Frame] = ()) -> "FrameSplit":
        """Holds out whole stretches of the drive, in all cameras at once.

        `originals` tells the camera and the time of each frame, if any come from a bag.
        """
        training, held_out = frames.held_out()
        overlapping = _overlapping(training, held_out, originals) if originals else set()
        return cls(frames, [row for row in training if row not in overlapping], held_out)

    @classmethod
    def all_for_training(cls, frames: FieldFrames) -> "FrameSplit":
        """For a run whose verdict is not used. The gate needs a frame, so it gets the first."""
        return cls(frames, list(range(len(frames))), [0])

    def away_from(
        self, judged: Sequence[SortedPicture], originals: Sequence[Frame]
    ) -> "FrameSplit":
        """Trains on no frame that is one of these pictures, or near the time of such a mark."""
        keys = {picture.key for picture in judged if not picture.is_mark}
        times = [1e9 * mark.time for mark in judged if mark.is_mark and mark.time is not None]

        def time_to_mark(row: int) -> float:
            stamp = originals[row].stamp
            return inf if stamp is None else min(abs(stamp - time) for time in times)

        shown = _within_margin(self.training, time_to_mark) if times else set()
        if keys:
            shown |= {row for row in self.training if picture_key(originals[row].image()) in keys}
        return replace(self, training=[row for row in self.training if row not in shown])


def _overlapping(training: list[int], held_out: list[int], originals: Sequence[Frame]) -> set[int]:
    """The training rows that a robot with several cameras took just before or after a held-out row.

    Neighbouring cameras overlap, so these rows may show the held-out plants.
    """
    held = [originals[row] for row in held_out if originals[row].camera]

    def time_to_held_out(row: int) -> float:
        frame = originals[row]
        gaps = (abs(frame.recorded - h.recorded) for h in held if h.source == frame.source)
        return min(gaps, default=inf)

    return _within_margin(training, time_to_held_out)


def _within_margin(training: list[int], gap_of: Callable[[int], float]) -> set[int]:
    """On a very short drive only the nearest half of the rows are returned, so some are left."""
    nearest = sorted((gap_of(row), row) for row in training)[: len(training) // 2]
    return {row for gap, row in nearest if gap <= _MARGIN_NS}
