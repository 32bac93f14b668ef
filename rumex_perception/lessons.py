"""Teaches a model's second look with pictures of plants whose species the user has given."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Floats, RgbImage, Size, size_of
from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region
from rumex_perception.inference.model import STARTER, Model
from rumex_perception.leaves import KEYPOINTS, Leaves
from rumex_perception.parallel import ordered_map
from rumex_perception.scores import log_odds_of
from rumex_perception.species.crops import SIDE
from rumex_perception.species.learning import Lesson, learn
from rumex_perception.species.probe import LearntMark, packed
from rumex_perception.species.second_look import FAINTEST_LEAF, FAINTEST_PLANT, SecondLook

_PLANTS_A_PICTURE = 3  # of a picture without a root


class Example(NamedTuple):
    image: RgbImage
    is_dock: bool
    root: Floats | None = None  # of the plant that is meant, in pixels; None means all its plants
    frame_size: Size | None = None  # of the frame that it was cut from, if it was


def with_second_look(detector: Detector) -> Detector:
    """A model without a second look gets the starter's."""
    return replace(detector, second_look=detector.second_look or Model.open(STARTER).second_look())


def lesson_from(detector: Detector, examples: Iterable[Example]) -> Lesson | None:
    """The detector must have a second look. None if no example shows a plant."""
    second_look = detector.second_look
    assert second_look is not None
    sensitive = replace(detector, threshold=FAINTEST_LEAF, region=Region())
    workers = None if detector.backend.name == "cpu" else 1
    found = ordered_map(lambda each: _marks_of(each, sensitive, second_look), examples, workers)
    marks = [mark for each in found for mark in each]
    return learn(second_look.probe, detector.threshold, marks) if marks else None


def taught(detector: Detector, lesson: Lesson) -> Detector:
    assert detector.second_look is not None
    second_look = replace(detector.second_look, probe=lesson.probe)
    return replace(detector, second_look=second_look, threshold=lesson.threshold)


def is_listed(detector: Detector, example: Example) -> bool:
    """Whether the detector reports the plant that the example's verdict is about."""
    plants, root = detector.process(_in_its_frame(example)).plants, example.root
    return any(root is None or np.linalg.norm(plant.root - root) < plant.reach for plant in plants)


def picture_key(image: RgbImage) -> str:
    """What the keys of the marks that are learnt from this picture begin with."""
    return hashlib.sha256(image.tobytes()).hexdigest()[:16]


def _marks_of(example: Example, detector: Detector, second_look: SecondLook) -> list[LearntMark]:
    key, marks = picture_key(example.image), []
    for number, leaves in enumerate(_plants_meant(example, detector)):
        look = second_look.look(example.image, leaves)
        marks.append(
            LearntMark(
                key=f"{key}-{number if example.root is None else example.root.round().tolist()}",
                is_dock=example.is_dock,
                embedding=packed(look.embedding),
                leaf_length=look.leaf_length,
                log_odds=log_odds_of(leaves.score.max()) + second_look.probe.general_log_odds(look),
            )
        )
    return marks


def _plants_meant(example: Example, detector: Detector) -> list[Leaves]:
    """The leaves of each plant that the example's verdict is about."""
    plants = detector.first_look(Reduced(_in_its_frame(example))).rosettes
    if (root := example.root) is None:
        plants = [plant for plant in plants if plant.score > FAINTEST_PLANT]
        return [plant.members for plant in plants[: 1 if example.is_dock else _PLANTS_A_PICTURE]]
    around = [plant for plant in plants if np.linalg.norm(plant.root - root) < plant.reach]
    return [max(around, key=lambda plant: plant.score).members if around else _leaf_at(root)]


def _in_its_frame(example: Example) -> RgbImage:
    """Pads a crop to its frame's size, so that the detector scales it as it did that frame."""
    image = example.image
    missing = np.subtract(example.frame_size or size_of(image), size_of(image)).clip(0)
    padded = np.empty((*np.add(image.shape[:2], missing[::-1]), 3), np.uint8)
    padded[:] = np.median(image[::8, ::8], axis=(0, 1))
    padded[: image.shape[0], : image.shape[1]] = image
    return padded


def _leaf_at(place: Floats) -> Leaves:
    """A faint leaf for a marked plant in which the detector finds none."""
    one = np.ones(1)
    keypoints = np.tile(place, (1, KEYPOINTS, 1))
    return Leaves(
        FAINTEST_LEAF * one, place[None], SIDE / 2 * one, one, 0 * one, keypoints, one < 0
    )
