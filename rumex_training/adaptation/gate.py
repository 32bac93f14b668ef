"""Judges an adapted model against the one it came from, without the field's labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from rumex_perception.detector import Detector
from rumex_perception.leaves import Leaves
from rumex_perception.plants import FrameDetections
from rumex_training.adaptation.field import FieldFrames
from rumex_training.evaluation.metrics import LOWEST_SCORE, accuracy, score
from rumex_training.evaluation.plants import false_plants_per_100
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.network.base import FLIPS
from rumex_training.network.inference import predict_tta

MIN_LEAVES = 10
_MIN_SOURCE_ACCURACY_RATIO = 0.85
_COUNT_RATIOS = (0.4, 2.5)
# Divided by the square root of the leaf count, this is a percentage's largest standard error.
_STANDARD_ERROR_SCALE = 50
_TOLERATED_LOSS = 2.0  # points of agreement with the foundation teacher


class Outcome(str, Enum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    TOO_FEW_PLANTS = "too few plants to judge"


@dataclass(frozen=True)
class GateMetrics:
    source_accuracy: float
    agreement: float  # accuracy against the foundation teacher, or else against its own flips
    found: list[FrameDetections]  # in each held-out frame
    false_plants: float | None = None  # per 100 --not-dock pictures

    @property
    def leaves(self) -> int:
        return sum(len(frame.leaves) for frame in self.found)


@dataclass(frozen=True)
class Check:
    name: str
    before: float
    after: float
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def passed(self) -> bool:
        return self.lowest <= self.after <= self.highest

    @property
    def limits(self) -> str:
        if self.highest == math.inf:
            return f"at least {self.lowest:.1f}"
        if self.lowest == -math.inf:
            return f"at most {self.highest:.1f}"
        return f"{self.lowest:.1f} to {self.highest:.1f}"

    def __str__(self) -> str:
        return f"{self.name} went from {self.before:.1f} to {self.after:.1f}"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    checks: tuple[Check, ...] = ()
    better: bool = False

    @property
    def headline(self) -> str:
        return self.outcome.value.capitalize() + (": better than before" if self.better else "")


DIVERGED = Verdict(Outcome.REJECTED, "Training diverged. Lower the recipe's learning rate.")


@dataclass(frozen=True)
class Gate:
    source: Sequence[LabelledImage]
    held_out: FieldFrames  # with the teacher's pseudo-labels
    # If this is False, the teacher is the old model, and agreeing with it proves nothing.
    by_foundation: bool
    not_dock: Sequence[LabelledImage] = ()

    def measure(self, detector: Detector, on_source: Detector) -> GateMetrics:
        """Both detectors run the same network, at the field's scale and at the source's."""
        sensitive = replace(detector, threshold=LOWEST_SCORE)
        flips = FLIPS[:2] if self.by_foundation else FLIPS
        views = [predict_tta(sensitive.detect, frame, flips) for frame in self.held_out.images]
        if self.by_foundation:
            truths = [labels for labels in self.held_out.pseudo_labels for _ in flips]
        else:  # each view's leaves serve as the truth for the next view's
            earlier = (view for each in views for view in (each[-1], *each[:-1]))
            truths = [Labels.of(view.above(detector.threshold)) for view in earlier]
        examples = [detector.process(image.read()) for image in self.not_dock]
        return GateMetrics(
            source_accuracy=_accuracy(
                [image.labels for image in self.source],
                [on_source.detect(image.read()) for image in self.source],
            ),
            agreement=_accuracy(truths, [view for each in views for view in each]),
            found=[detector.process(frame) for frame in self.held_out.images],
            false_plants=false_plants_per_100(examples) if examples else None,
        )

    def judge(self, before: GateMetrics, after: GateMetrics) -> Verdict:
        expected = sum(len(labels.counted) for labels in self.held_out.pseudo_labels)
        standard_error = _STANDARD_ERROR_SCALE / math.sqrt(max(expected, 1))
        lowest = before.source_accuracy * _MIN_SOURCE_ACCURACY_RATIO
        checks = [
            Check("Accuracy on the source", before.source_accuracy, after.source_accuracy, lowest)
        ]
        gains = []
        if before.false_plants is not None and after.false_plants is not None:
            name = "False plants per 100 --not-dock pictures"
            checks.append(
                Check(name, before.false_plants, after.false_plants, highest=before.false_plants)
            )
            gains += checks[-1:] if after.false_plants < before.false_plants / 2 else []
        checks.append(self._count(before, after, expected))
        if expected >= MIN_LEAVES:
            checks.append(self._agreement(before, after, standard_error))
            rose = after.agreement - before.agreement > max(standard_error / 2, _TOLERATED_LOSS)
            gains += checks[-1:] if self.by_foundation and rose else []

        if failed := [check for check in checks if not check.passed]:
            reason = " ".join(f"{check}, and had to be {check.limits}." for check in failed)
            return Verdict(Outcome.REJECTED, reason, tuple(checks))
        if gains:
            reason = " ".join(f"{check}." for check in gains)
            return Verdict(Outcome.ACCEPTED, reason, tuple(checks), better=True)
        if expected < MIN_LEAVES:
            reason = (
                f"The teacher is sure of {expected} leaves in the held-out frames, and judging "
                f"takes {MIN_LEAVES}. Record more docks."
            )
            return Verdict(Outcome.TOO_FEW_PLANTS, reason, tuple(checks))
        reason = "No check shows it to be worse than the last model, or clearly better."
        return Verdict(Outcome.ACCEPTED, reason, tuple(checks))

    def _agreement(self, before: GateMetrics, after: GateMetrics, standard_error: float) -> Check:
        name, loss = "Agreement under flips", standard_error
        if self.by_foundation:
            name, loss = "Agreement with the foundation teacher", _TOLERATED_LOSS
        return Check(name, before.agreement, after.agreement, max(before.agreement - loss, 0))

    def _count(self, before: GateMetrics, after: GateMetrics, expected: int) -> Check:
        """Checks that the number of leaves found has neither collapsed nor exploded.

        The lower limit uses the teacher's count if that is smaller, since the teacher omits what
        the user has shown not to be dock.
        """
        min_ratio, max_ratio = _COUNT_RATIOS
        possible = sum(len(labels.leaves) for labels in self.held_out.pseudo_labels)
        return Check(
            "Leaves found",
            before.leaves,
            after.leaves,
            min_ratio * min(before.leaves, expected) if expected >= MIN_LEAVES else 0,
            max_ratio * max(before.leaves, possible, MIN_LEAVES / 2),
        )


def _accuracy(truths: Sequence[Labels], found: Sequence[Leaves]) -> float:
    return accuracy(score(truths, found))
