from dataclasses import replace

import numpy as np
import pytest
from support.models import straight_leaf

from rumex_perception.leaves import Leaves
from rumex_training.evaluation.plants import dock_ap
from rumex_training.evaluation.scorecard import ScoredImage, plant_curve, scorecard
from rumex_training.labels.labels import Labels

NOTHING = Labels.of(Leaves.empty())


def docks(*lefts):
    """Boxes of 100 x 100 along the top edge."""
    square = np.array([(0.0, 0), (100, 0), (100, 100), (0, 100)])
    return replace(NOTHING, docks=tuple(square + np.array([left, 0]) for left in lefts))


def found(*places):
    return Leaves.concatenate([straight_leaf((x, 50), score=score) for x, score in places])


@pytest.mark.parametrize(
    ("truths", "predictions", "expected"),
    [
        ([docks(0, 200)], [found((50, 0.9), (250, 0.2))], 100),
        ([docks(0, 200)], [found()], 0),
        ([docks(0, 200)], [found((50, 0.9), (250, 0.1))], 50),  # 0.1 is not above 0.1
        ([docks(0, 200)], [found((50, 0.9), (60, 0.8), (250, 0.7))], 100),  # a second leaf
        ([docks(0, 50)], [found((70, 0.9), (80, 0.8))], 100),  # overlapping boxes, a leaf each
        ([docks(0), NOTHING], [found((50, 0.5)), found((50, 0.9))], 50),
        # Right, wrong, wrong, right, right of four docks: the envelope is 1, 3/5, 3/5, 0.
        (
            [docks(0, 200), docks(0, 200)],
            [found((250, 0.5), (50, 0.9), (150, 0.8)), found((150, 0.7), (50, 0.6))],
            55,
        ),
    ],
)
def test_dock_ap(truths, predictions, expected):
    assert dock_ap(truths, predictions) == pytest.approx(expected)


def test_plant_recall_and_precision_follow_the_threshold():
    rosette = [straight_leaf((50 + x, 50), angle=angle) for x, angle in ((24, 0), (-24, np.pi))]
    leaves = Leaves.concatenate([*rosette, found((450, 0.45), (900, 0.65))])
    images = [ScoredImage(docks(0, 200, 400), leaves), ScoredImage(NOTHING, found((50, 0.35)))]
    scores = scorecard(images, 0.5)
    assert (scores["plant_recall"], scores["plant_precision"]) == pytest.approx((100 / 3, 50))
    curve = {p["threshold"]: (p["plant_recall"], p["plant_precision"]) for p in plant_curve(images)}
    assert curve[0.3] == pytest.approx((200 / 3, 50))
    assert curve[0.4] == pytest.approx((200 / 3, 200 / 3))
    assert curve[0.7] == pytest.approx((100 / 3, 100))


def test_false_plants_are_plants_above_the_threshold_not_leaves():
    rosette = [straight_leaf((50 + x, 50), angle=angle) for x, angle in ((24, 0), (-24, np.pi))]
    frames = Leaves.concatenate(rosette), found((50, 0.9), (900, 0.6)), found((50, 0.45)), found()
    images = [ScoredImage(NOTHING, leaves) for leaves in frames]
    assert scorecard(images, 0.5) == {"false_plants_per_100": 75}


def test_in_a_mixed_set_each_metric_takes_its_own_images():
    leaf = found((50, 0.5))
    images = [
        ScoredImage(Labels.of(leaf), leaf),
        ScoredImage(docks(0), found((20, 0.4), (30, 0.9))),
    ]
    images.append(ScoredImage(NOTHING, found((50, 0.95)), is_labelled=False))
    scores = scorecard(images, 0.3)
    assert (scores["obb_map50"], scores["precision"], scores["dock_ap"]) == (100, 100, 50)
