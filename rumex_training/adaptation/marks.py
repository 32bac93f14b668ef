"""Splits the user's marks and example pictures into those that teach and those that judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from rumex_perception.detector import Detector
from rumex_perception.lessons import lesson_from, taught, with_second_look
from rumex_perception.species.learning import MOST_MARKS
from rumex_perception.species.probe import Probe
from rumex_training.data.examples import SortedPicture

_MOST_JUDGED, _MOST_LEARNT = 40, 60  # example pictures of each kind
_NEAR_COPIES = 1.0  # seconds within which a recording's frames show the same plants


@dataclass(frozen=True)
class MarkSplit:
    teaching: Sequence[SortedPicture] = ()
    held_out: Sequence[SortedPicture] = ()

    @classmethod
    def of(cls, pictures: Sequence[SortedPicture], start: Probe | None) -> "MarkSplit":
        """Holds out two fifths of each kind, but none that the starting model has learnt."""
        learnt = {mark.key.partition("-")[0] for mark in start.marks} if start else set()
        distinct = list({picture.key: picture for picture in pictures}.values())
        kept = {picture.key for picture in distinct if picture.key in learnt}
        held_out: list[SortedPicture] = []
        for kind in _by_kind([picture for picture in distinct if picture.key not in learnt]):
            rest, judged = _split(kind)
            kept |= {picture.key for picture in rest}
            held_out += judged
        return cls([picture for picture in distinct if picture.key in kept], held_out)

    def __len__(self) -> int:
        """How many pictures the second look learns from in the end."""
        return len(_learnt(self.teaching)) + len(self.held_out)


def after_learning(detector: Detector, pictures: Sequence[SortedPicture]) -> Detector:
    """The detector with its second look and threshold fitted to these, as `rumex learn` does."""
    if not pictures:
        return detector
    detector = with_second_look(detector)
    lesson = lesson_from(detector, (picture.example() for picture in _learnt(pictures)))
    return taught(detector, lesson) if lesson else detector


def _split(kind: list[SortedPicture]) -> tuple[list[SortedPicture], list[SortedPicture]]:
    """Whole stretches are held out, since neighbouring pictures often show the same plant."""
    count = 2 * len(kind) // 5
    first, second = len(kind) // 5, 3 * len(kind) // 5
    rows = {*range(first, first + count - count // 2), *range(second, second + count // 2)}
    judged: list[SortedPicture] = []
    for picture in _thinned([kind[row] for row in sorted(rows)], _MOST_JUDGED):
        if not _is_near_copy(picture, judged):  # it would count one plant twice
            judged.append(picture)
    rest = [
        picture
        for row, picture in enumerate(kind)
        if row not in rows and not _is_near_copy(picture, judged)
    ]
    return (rest, judged) if rest else (kind, [])


def _is_near_copy(picture: SortedPicture, others: Sequence[SortedPicture]) -> bool:
    if picture.is_mark or picture.time is None:
        return False
    times = (other.time for other in others if other.recording == picture.recording)
    return any(time is not None and abs(time - picture.time) < _NEAR_COPIES for time in times)


def _learnt(pictures: Sequence[SortedPicture]) -> list[SortedPicture]:
    """A probe keeps only its last marks, so the user's own come last, in their order."""
    examples = _by_kind([picture for picture in pictures if not picture.is_mark])
    marks = [picture for picture in pictures if picture.is_mark][-MOST_MARKS:]
    return [picture for kind in examples for picture in _thinned(kind, _MOST_LEARNT)] + marks


def _by_kind(pictures: Sequence[SortedPicture]) -> list[list[SortedPicture]]:
    kinds = product((False, True), repeat=2)
    return [[each for each in pictures if (each.is_mark, each.is_dock) == kind] for kind in kinds]


def _thinned(kind: list[SortedPicture], most: int) -> list[SortedPicture]:
    return kind if not kind or kind[0].is_mark else kind[:: -(-len(kind) // most)]
