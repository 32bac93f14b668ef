"""What leads a report: how many docks the model finds, and how many of its plants are dock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rumex_perception.detector import Detector
from rumex_perception.species.learning import MarkTally
from rumex_training.adaptation.verdict import MarkComparison
from rumex_training.evaluation.metrics import LOWEST_SCORE
from rumex_training.evaluation.scorecard import ScoredImage, scorecard
from rumex_training.labels.labels import LabelledImage

_RECALL = "Plant recall: the docks that it finds"
_PRECISION = "Plant precision: its plants that are dock"
_MOST_IMAGES = 200


@dataclass(frozen=True)
class PlantScores:
    columns: tuple[str, ...]
    rows: dict[str, list[str]]
    note: str


def on_marks(marks: MarkComparison, thresholds: tuple[float, float]) -> PlantScores:
    def precision(listed: MarkTally) -> str:
        if not all(marks.marked):
            return "unknown: needs both kinds of marks"
        return _share(listed.docks, sum(listed))

    both, (docks, others) = (marks.before, marks.after), marks.marked
    return PlantScores(
        ("Before", "After"),
        {
            _RECALL: [_share(listed.docks, docks) for listed in both],
            _PRECISION: [precision(listed) for listed in both],
            "Other plants that it lists": [_share(listed.other_plants, others) for listed in both],
            "Threshold": [f"{threshold:.2f}" for threshold in thresholds],
        },
        f"On the {docks + others} of your marks and example pictures that were held out of "
        "training and of the second look. A written model has since learnt them too. They are no "
        "random sample of the field, and docks that nobody marked are not counted.",
    )


def on_validation(detector: Detector, validation: Sequence[LabelledImage]) -> PlantScores | None:
    """None if no image has a box around a whole dock."""
    usable = [each for each in validation if each.labels.docks or not len(each.labels.leaves)]
    images = usable[:: max(-(-len(usable) // _MOST_IMAGES), 1)]
    if not (docks := sum(len(image.labels.docks) for image in images)):
        return None
    sensitive = replace(detector, threshold=LOWEST_SCORE)
    scored = [ScoredImage(image.labels, sensitive.detect(image.read())) for image in images]
    scores = scorecard(scored, detector.threshold)
    return PlantScores(
        (f"At the threshold {detector.threshold:.2f}",),
        {
            _RECALL: [f"{scores['plant_recall']:.0f}%"],
            _PRECISION: [f"{scores['plant_precision']:.0f}%"],
        },
        f"On {len(images)} validation images with {docks} docks.",
    )


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%} ({part} of {whole})" if whole else "none to count"
