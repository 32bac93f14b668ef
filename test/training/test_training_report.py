from dataclasses import replace

import numpy as np

from rumex_perception.detector import Detector
from rumex_perception.inference.model import STARTER
from rumex_perception.leaves import Leaves
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.report.plant_scores import on_validation
from rumex_training.synthesis.scrolling import labelled_scrolling_scenes


def test_plant_scores_are_given_where_whole_docks_have_boxes():
    image, leaves = next(iter(labelled_scrolling_scenes(1)))
    whole = np.array([(0.0, 0), (1, 0), (1, 1), (0, 1)]) * image.shape[1::-1]
    boxed = replace(Labels.of(Leaves.empty()), docks=(whole,))
    found, by_leaves = LabelledImage("", boxed, image.copy), LabelledImage("", leaves, image.copy)
    missed = LabelledImage("", boxed, lambda: np.full_like(image, 90))
    detector = Detector.open(STARTER, threads=1)

    scores = on_validation(detector, [found, missed, by_leaves])

    assert list(scores.rows.values()) == [["50%"], ["100%"]]
    assert scores.note == "On 2 validation images with 2 docks."
    assert on_validation(detector, [by_leaves]) is None
