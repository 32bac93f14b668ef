from dataclasses import replace

import numpy as np
import pytest
from support.models import straight_leaf

from rumex_perception.inference.model import STARTER
from rumex_perception.leaves import Leaves
from rumex_training.adaptation import plant_boxes
from rumex_training.adaptation.consensus import Consensus, merge
from rumex_training.adaptation.labeller import Allowance, Labeller, spread_order
from rumex_training.adaptation.pseudo_labels import Thresholds
from rumex_training.evaluation.similarity import box_iou
from rumex_training.export.weights import read_weights
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.network.inference import predict_tta
from rumex_training.recipe import Recipe, TeacherSettings
from rumex_training.synthesis import draw_scene


def leaf(x=100, **options):
    return straight_leaf((x, 50), length=80, width=40, **options)


def frame_scoring(*scores):
    leaves = [leaf(100 * n, score=score) for n, score in enumerate(scores)]
    return Consensus.of_one_view(Leaves.concatenate(leaves))


@pytest.fixture(scope="module")
def labeller():
    return Labeller(read_weights(STARTER)[0])


def test_views_are_averaged_and_a_miss_lowers_the_score():
    views = [leaf(98, score=0.8), leaf(102, score=0.8), Leaves.empty(), leaf(300, score=0.4)]
    assert merge(views).leaves.score == pytest.approx([0.4, 0.1])
    assert merge(views).leaves.center[:, 0] == pytest.approx([100, 300])
    assert merge(views[:2], weights=[3, 1]).leaves.center[:, 0] == pytest.approx([99])


def test_a_view_that_points_backwards_is_outvoted_and_not_averaged_in():
    merged = merge([leaf(score=0.5), leaf(score=0.5), leaf(score=0.6, angle=np.pi)])
    np.testing.assert_allclose(merged.leaves.keypoints, leaf().keypoints)
    assert merged.agreement == pytest.approx([1 / 1.6])


def test_every_flip_maps_back_to_the_same_pixel():
    def find_spot(image):
        y, x = np.argwhere(image[..., 0] > 0).mean(axis=0) + 0.5
        return straight_leaf((x, y), angle=0.3)

    image = np.zeros((128, 192, 3), np.uint8)
    image[30:34, 150:154] = 255
    views = predict_tta(find_spot, image)
    np.testing.assert_allclose([view.center[0] for view in views], [(152, 32)] * 4, atol=0.01)
    assert len({round(view.angle[0], 3) for view in views}) == 4


@pytest.mark.parametrize("confidence", [1.0, 0.6])
def test_a_less_confident_teacher_teaches_the_same_leaves(confidence):
    field = [frame_scoring(*np.multiply((0.9, 0.8, 0.47, 0.15), confidence))] * 5
    labels = Thresholds.of_field(field, TeacherSettings()).pseudo_labels(field[0])
    assert labels.difficult.tolist() == [False, False, True]


def test_the_best_of_bare_grass_is_not_taught_as_dock():
    field = [frame_scoring(0.2, 0.15)] * 5
    assert not len(Thresholds.of_field(field, TeacherSettings()).pseudo_labels(field[0]).counted)


def test_a_recipes_thresholds_hold():
    settings = TeacherSettings(sure=0.95, doubtful=0.1)
    assert Thresholds.of_field([frame_scoring(0.9)], settings) == Thresholds(0.95, 0.1)


def test_labelling_that_runs_out_of_time_has_covered_the_whole_drive(labeller):
    assert sorted(spread_order(50)) == list(range(50))
    assert np.diff(sorted(spread_order(200)[:20])).max() < 25
    frames = [np.zeros((96, 96, 3), np.uint8)] * 6
    assert len(labeller.label(frames, 1, Allowance(views=4, seconds=0))) == 1
    assert len(labeller.label(frames, 1, Allowance(views=4, passes=1))) == 6


def test_a_box_around_a_dock_gets_that_docks_leaves_and_no_others(labeller):
    roots, entries, truths = np.array([[150.0, 160], [490, 160]]), [], []
    left_half = np.array([(0.0, 0), (320, 0), (320, 320), (0, 320)])
    for seed in range(4):
        image, truth = draw_scene(np.random.default_rng(seed), (640, 320), roots=roots)
        boxed = replace(Labels.of(Leaves.empty()), docks=(left_half,))
        entries.append(LabelledImage(str(seed), boxed, image.copy))
        truths.append(truth)
    bare = replace(entries[0], name="bare", read=lambda: np.full((320, 640, 3), 90, np.uint8))

    found = plant_boxes.find_in_boxes([*entries, bare], labeller, Recipe(), Allowance(views=2))
    taught = plant_boxes.with_leaves([*entries, bare], found, Recipe())

    assert len(taught) >= 3
    assert "bare" not in [entry.name for entry in taught]
    overlaps = [box_iou(e.labels.counted, truths[int(e.name)].leaves).max(axis=1) for e in taught]
    assert np.mean(np.concatenate(overlaps) > 0.5) > 0.7
    assert all(e.labels.leaves.center[:, 0].max() <= 320 and not e.labels.docks for e in taught)
