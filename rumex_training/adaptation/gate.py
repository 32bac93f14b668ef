"""Judges an adapted model against the one it came from, on pictures that were held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rumex_perception.arrays import size_of
from rumex_perception.detector import Detector
from rumex_perception.formats.jsonl import at_threshold
from rumex_perception.leaves import Leaves
from rumex_perception.lessons import is_listed
from rumex_perception.plants import DOUBTFUL, FrameDetections
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.verdict import Check, MarkComparison, Outcome, Verdict
from rumex_training.data.examples import SortedPicture
from rumex_training.evaluation.metrics import LOWEST_SCORE, accuracy, score
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.network.base import FLIPS, Flip
from rumex_training.network.inference import predict_tta

MIN_LEAVES = 10
_MIN_SOURCE_ACCURACY_RATIO = 0.85
_COUNT_RATIOS = (0.4, 2.5)
_STRAY_LEAVES = 5  # a model may find this many in bare grass
# Divided by the square root of the leaf count, this is a percentage's largest standard error.
_STANDARD_ERROR_SCALE = 50
_TOLERATED_LOSS = 2.0  # points of agreement with the foundation teacher
_ASK_FOR_MARKS = (
    "To measure a gain, run `rumex survey` on the drive, mark {} docks and other plants in "
    "survey.html, and adapt again with --review."
)


@dataclass(frozen=True)
class GateMetrics:
    source_accuracy: float | None  # None if the source has no image to spare
    agreement: float  # accuracy against the foundation teacher, or else against its own flips
    found: list[FrameDetections]  # in each held-out frame
    listed: Sequence[bool] = ()  # for each held-out mark

    @property
    def leaves(self) -> int:
        return sum(len(frame.leaves) for frame in self.found)

    @property
    def plants(self) -> int:
        return sum(len(frame.plants) for frame in self.found)


@dataclass(frozen=True)
class Gate:
    source: Sequence[LabelledImage]
    held_out: FieldFrames  # with the teacher's pseudo-labels
    by_foundation: bool  # if this is False, the teacher is the old model
    marks: Sequence[SortedPicture] = ()

    @property
    def passes(self) -> int:
        """How many pictures one measurement runs the network on."""
        return len(self.source) + len(self._flips) * len(self.held_out) + len(self.marks)

    @property
    def agreement_name(self) -> str:
        return "Agreement " + (
            "with the foundation teacher" if self.by_foundation else "under flips"
        )

    def measure(self, detector: Detector, on_source: Detector) -> GateMetrics:
        """`detector` is what a user would run. `on_source` is its network at the source's scale."""
        sensitive = replace(detector, threshold=min(LOWEST_SCORE, DOUBTFUL * detector.threshold))
        views = [self._views(sensitive, row) for row in range(len(self.held_out))]
        if self.by_foundation:
            truths = [labels for labels in self.held_out.pseudo_labels for _ in self._flips]
        else:  # each view's leaves serve as the truth for the next view's
            earlier = (view for each in views for view in (each[-1], *each[:-1]))
            truths = [Labels.of(view.above(detector.threshold)) for view in earlier]
        return GateMetrics(
            source_accuracy=self._source_accuracy(on_source),
            agreement=accuracy(score(truths, [view for each in views for view in each])),
            found=[at_threshold(unflipped, detector.threshold) for unflipped, *_ in views],
            listed=[is_listed(detector, mark.example()) for mark in self.marks],
        )

    def judge(self, before: GateMetrics, after: GateMetrics) -> Verdict:
        expected = sum(len(labels.counted) for labels in self.held_out.pseudo_labels)
        marks, checks = self._compare_marks(before, after), [self._count(before, after, expected)]
        if (old := before.source_accuracy) is not None and after.source_accuracy is not None:
            lowest = old * _MIN_SOURCE_ACCURACY_RATIO
            checks.append(Check("Accuracy on the source", old, after.source_accuracy, lowest))
        checks += marks.checks if marks else []
        agreement = self._agreement(before, after, expected)
        checks += [agreement] if expected >= MIN_LEAVES else []

        outcome = Outcome.ACCEPTED
        if failed := [check for check in checks if not check.passed]:
            outcome = Outcome.REJECTED
            reason = " ".join(f"{check}, and had to be {check.limits}." for check in failed)
        elif marks and not marks.doubt:
            reason = f"{marks} That gain is more than chance."
        elif expected < MIN_LEAVES:
            outcome = Outcome.TOO_FEW_PLANTS
            reason = (
                f"The teacher is sure of {expected} leaves in the held-out frames, and judging "
                f"takes {MIN_LEAVES}. Record more docks."
            )
        elif marks:
            reason = f"{marks} {marks.doubt} {_ASK_FOR_MARKS.format('more')}"
        else:
            reason = (
                f"It passed every check. {agreement}, which does not say whether its plants are "
                f"dock. {_ASK_FOR_MARKS.format('some')}"
            )
        return Verdict(outcome, reason, tuple(checks), marks)

    @property
    def _flips(self) -> Sequence[Flip]:
        return FLIPS[:2] if self.by_foundation else FLIPS

    def _views(self, detector: Detector, row: int) -> list[Leaves]:
        """The second look needs the camera's resolution. The leaves are in the kept frame's."""
        image = self.held_out.full_size(row)
        back = size_of(self.held_out.images[row])[0] / size_of(image)[0] * np.eye(2, 3)
        return [view.transformed(back) for view in predict_tta(detector.detect, image, self._flips)]

    def _source_accuracy(self, detector: Detector) -> float | None:
        found = [detector.detect(image.read()) for image in self.source]
        return accuracy(score([image.labels for image in self.source], found)) if found else None

    def _compare_marks(self, before: GateMetrics, after: GateMetrics) -> MarkComparison | None:
        columns = [mark.is_dock for mark in self.marks], before.listed, after.listed
        return MarkComparison.of(*np.array(columns, bool)) if self.marks else None

    def _agreement(self, before: GateMetrics, after: GateMetrics, expected: int) -> Check:
        standard_error = _STANDARD_ERROR_SCALE / math.sqrt(max(expected, 1))
        lowest = before.agreement - (_TOLERATED_LOSS if self.by_foundation else standard_error)
        return Check(self.agreement_name, before.agreement, after.agreement, max(lowest, 0))

    def _count(self, before: GateMetrics, after: GateMetrics, expected: int) -> Check:
        """Checks that the number of leaves found has neither collapsed nor exploded.

        The teacher omits look-alikes, so its count may lower the limit. A teacher that is sure of
        few leaves may be blind itself, and excuses no fall.
        """
        min_ratio, max_ratio = _COUNT_RATIOS
        possible = sum(len(labels.leaves) for labels in self.held_out.pseudo_labels)
        fewest = before.leaves if before.leaves >= _STRAY_LEAVES else 0
        if expected >= MIN_LEAVES:
            fewest = min(before.leaves, expected)
        most = max(before.leaves, possible, _STRAY_LEAVES)
        return Check(
            "Leaves found", before.leaves, after.leaves, min_ratio * fewest, max_ratio * most
        )
