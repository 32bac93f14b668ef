"""Crops, pooling, and the starter's second look in single pictures and in its file."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import straight_leaf

from rumex_perception import Detector, Leaves
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import Reduced, read_photo
from rumex_perception.inference.activation import activate
from rumex_perception.inference.fp16.models import write_half
from rumex_perception.inference.model import ONNX_FILE, STARTER, Model
from rumex_perception.rosettes import pooled
from rumex_perception.species.crops import SIDE, LeafCrops

PLACE = st.floats(-200, 1000)


@pytest.fixture(scope="module")
def starter():
    return Detector.open(STARTER)


def clump(root, scores):
    bearings = 2.4 * np.arange(len(scores))
    centers = np.add(root, 70 * np.column_stack([np.cos(bearings), np.sin(bearings)]))
    shape = {"length": 100, "width": 40, "has_stem": False}
    rows = zip(centers, bearings, scores, strict=True)
    return Leaves.concatenate([straight_leaf(c, angle=a, score=s, **shape) for c, a, s in rows])


@given(st.floats(-4, 4), st.floats(40, 500))
def test_a_crop_has_the_tip_to_the_right_and_never_enlarges(angle, length):
    image = np.zeros((800, 800, 3), np.uint8)
    leaf = straight_leaf((400, 400), length=length, angle=angle)
    cv2.circle(image, leaf.keypoints[0, -1].astype(int).tolist(), 6, (255, 255, 255), cv2.FILLED)
    [crop] = LeafCrops.of(image, leaf).images
    tip = np.argwhere(crop[..., 0] > crop.max() / 2).mean(axis=0)
    assert tip == pytest.approx((SIDE / 2, SIDE / 2 + min(length, SIDE / 1.35) / 2), abs=3)


@given(PLACE, PLACE, st.floats(0, 3000), st.integers(1, 300), st.integers(1, 300))
def test_any_leaf_of_any_picture_has_a_crop(x, y, length, width, height):
    image = np.zeros((height, width, 3), np.uint8)
    crops = LeafCrops.of(image, straight_leaf((x, y), length=length))
    assert crops.images.shape == (1, SIDE, SIDE, 3)


def test_many_faint_leaves_make_a_sure_plant_and_a_lone_one_does_not():
    scores = pooled(Leaves.concatenate([clump((0, 0), [0.35] * 12), clump((900, 0), [0.35])])).score
    assert scores[:12].max() > 0.55
    assert (scores[:12] > 0.36).sum() == 1
    assert scores[12] == pytest.approx(0.35, abs=1e-3)


@given(st.lists(st.floats(0.01, 0.99), max_size=15))
def test_pooling_lowers_no_score(scores):
    raised = pooled(clump((0, 0), scores)).score
    assert (raised > np.array(scores) - 1e-9).all()
    assert (raised <= 1).all()


def test_the_second_look_spares_real_weeds_and_keeps_real_docks(starter, shared):
    def pictures_with_a_plant(paths):
        images = [read_photo(path) for path in paths]
        first = sum(bool(starter.first_look(Reduced(image)).plants) for image in images)
        return first, sum(bool(starter.process(image).plants) for image in images)

    first, both = pictures_with_a_plant(sorted(shared.glob("data/look_alikes/other/*.jpg"))[::3])
    assert both < 0.6 * first
    first, both = pictures_with_a_plant(sorted(shared.glob("data/field/images/*")))
    assert both >= first - 1 > 15


def test_scores_do_not_depend_on_the_threshold(starter, shared):
    image = read_photo(min(shared.glob("data/field/images/*")))
    low, usual = (replace(starter, threshold=each).detect(image) for each in (0.1, 0.4))
    assert len(usual)
    np.testing.assert_allclose(np.sort(low.above(0.4).score), np.sort(usual.score))


def test_the_robot_gets_one_valid_onnx_file_of_at_most_35_mb():
    assert (STARTER / ONNX_FILE).stat().st_size <= 35e6
    onnx.checker.check_model(STARTER / ONNX_FILE)


def test_half_precision_keeps_the_second_look(tmp_path):
    starter = Model.open(STARTER)
    half = write_half(starter, tmp_path / "half.onnx")
    assert Model.open(half.path).encoder_graph() == starter.encoder_graph() != b""


def test_a_damaged_encoder_is_refused_before_it_is_activated(tmp_path):
    path = shutil.copy(STARTER / ONNX_FILE, tmp_path / ONNX_FILE)
    content = bytearray(path.read_bytes())
    content[-1000] ^= 1
    path.write_bytes(content)
    with pytest.raises(RumexError, match=r"second look .* is missing or damaged"):
        activate(path)
