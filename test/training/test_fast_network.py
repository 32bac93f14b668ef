from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from support.models import straight_leaf

from rumex_perception.leaves import BASE, Leaves
from rumex_training.labels.labels import Labels, leaf_around
from rumex_training.network.base import FLIPS
from rumex_training.network.fast import FastNetwork
from rumex_training.network.fast.decoding import decode
from rumex_training.network.fast.layout import CHANNELS
from rumex_training.network.fast.loss import loss
from rumex_training.network.fast.pruning import slimmed
from rumex_training.network.fast.targets import as_targets, encode
from rumex_training.network.foundation.backbone import standardized
from rumex_training.network.operators import atan2
from rumex_training.synthesis import draw_scene

SIZE = (320, 256)


def batched(labels):
    return {name: maps[None] for name, maps in encode(labels, SIZE).items()}


def perfect_heads(targets):
    heads = {name: targets[name].clone() for name in CHANNELS}
    heads["heading"] *= 10
    heads["dock"] = torch.full_like(heads["dock"], 20)
    return heads | {name: heads[name].logit(eps=1e-6) for name in ("heat", "mark", "stem")}


def found_in(heads):
    return decode(heads).as_leaves()[0].above(0.5)


@given(
    x=st.floats(130, 190),
    y=st.floats(115, 140),
    angle=st.floats(-np.pi, np.pi),
    length=st.floats(40, 90),
    bend=st.floats(-0.15, 0.15),
    has_stem=st.booleans(),
)
def test_encoding_then_decoding_returns_the_leaf(x, y, angle, length, bend, has_stem):
    box = straight_leaf((x, y), length=length, width=length / 2, angle=angle, has_stem=has_stem)
    across = box.direction[0, ::-1] * (-1, 1)
    polyline = box.keypoints[0] + np.outer([0, 0, 0, 0, 0.75, 1, 0.75, 0], across) * bend * length
    leaf = leaf_around(box.corners[0], polyline if has_stem else polyline[BASE:])

    found = found_in(perfect_heads(batched(Labels.of(leaf))))

    assert found.has_stem.tolist() == [has_stem]
    np.testing.assert_allclose(found.corners, leaf.corners, atol=0.05)
    np.testing.assert_allclose(
        found.keypoints[0, [0, 3, 7]], leaf.keypoints[0, [0, 3, 7]], atol=0.05
    )
    np.testing.assert_allclose(found.keypoints, leaf.keypoints, atol=2)  # these slide on the vein


def test_neighbouring_leaves_stay_apart():
    leaves = Leaves.concatenate(
        [straight_leaf((160, y), length=80, width=36, has_stem=False) for y in (100, 138, 176)]
    )
    found = found_in(perfect_heads(batched(Labels.of(leaves))))
    np.testing.assert_allclose(np.sort(found.center[:, 1]), [100, 138, 176], atol=0.1)


def test_doubt_about_the_tip_leaves_the_box_whole():
    leaf = straight_leaf((160, 128), length=90, width=40, angle=0.7, has_stem=False)
    heads = perfect_heads(batched(Labels.of(leaf)))
    heads["heading"] *= -1e-4
    found = found_in(heads)
    assert found.angle[0] == pytest.approx(0.7 - np.pi, abs=1e-3)
    assert (found.length[0], found.width[0]) == pytest.approx((90, 40), abs=0.01)


def test_marks_correct_a_rough_estimate_of_the_base():
    leaf = straight_leaf((160, 128), length=90, width=40, has_stem=False)
    heads = perfect_heads(batched(Labels.of(leaf)))
    heads["bend"][:, 1] += 8 / 90
    assert found_in(heads).keypoints[0, BASE] == pytest.approx((115, 128), abs=0.3)


@pytest.mark.parametrize("head", CHANNELS)
def test_every_head_is_pulled_towards_its_target(head):
    targets = batched(Labels.of(straight_leaf((160, 128), length=90, width=40, angle=2)))
    heads = perfect_heads(targets)
    assert sum(loss(heads, targets).values()) < 1e-3
    heads[head] = -heads[head] + 0.5
    assert sum(loss(heads, targets).values()) > 0.1


def test_a_difficult_leaf_may_be_found_or_missed():
    leaf = straight_leaf((160, 128), length=90, width=40, has_stem=False)
    finding = perfect_heads(batched(Labels.of(leaf)))
    difficult, bare = batched(Labels.of(leaf, np.array([True]))), batched(Labels.of(Leaves.empty()))
    assert loss(finding, difficult)["heat"] < 1e-3
    assert loss(perfect_heads(bare), difficult)["heat"] < 1e-3
    assert loss(finding, bare)["heat"] > 1
    assert all(torch.isfinite(term) for term in loss(finding, bare).values())


def test_another_weeds_leaf_is_still_a_leaf_but_scores_under_the_threshold():
    leaf = straight_leaf((160, 128), length=90, width=40, has_stem=False)
    heads = perfect_heads(batched(Labels.of(leaf)))
    weed = batched(replace(Labels.of(Leaves.empty()), other_weeds=(leaf.corners[0],)))
    assert loss(heads, weed)["heat"] < 1e-3
    assert loss(heads, weed)["dock"] > 1
    assert loss({name: head for name, head in heads.items() if name != "dock"}, weed)["heat"] > 1

    heads["dock"] *= -1
    assert loss(heads, weed)["dock"] < 1e-3
    assert 0.4 < decode(heads).score.max() < FastNetwork.threshold


def test_a_box_around_a_whole_dock_is_not_taught_as_background():
    leaf = straight_leaf((160, 128), length=90, width=40, has_stem=False)
    boxed = batched(replace(Labels.of(Leaves.empty()), docks=(leaf.corners[0],)))
    assert loss(perfect_heads(batched(Labels.of(leaf))), boxed)["heat"] < 1e-3


@given(st.floats(-9, 9, width=32), st.floats(-9, 9, width=32))
def test_the_exportable_atan2_is_atan2(y, x):
    assume(max(abs(x), abs(y)) > 1e-3)
    angle, expected = atan2(torch.tensor(y), torch.tensor(x)).item(), np.arctan2(y, x)
    assert np.exp(1j * angle) == pytest.approx(np.exp(1j * expected), abs=1e-5)


def test_pruning_channels_that_repeat_others_changes_nothing():
    torch.manual_seed(0)
    backbone = timm.create_model(FastNetwork.backbone_name).eval()
    with torch.no_grad():
        backbone.conv_stem.weight[16:] = 2 * backbone.conv_stem.weight[:16]
        images = torch.rand(1, 3, 64, 64) * 255
        expected = backbone.blocks[0](backbone.bn1(backbone.conv_stem(standardized(images))))
        stem, stages = slimmed(backbone, pretrained=False)
        found = stages.eval()[0](stem.eval()(images))
    assert stem[0].weight.shape[0] == 16
    torch.testing.assert_close(found[..., 2:, 2:], expected[..., 2:, 2:], atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_flipped_targets_are_those_of_the_flipped_labels(seed):
    image, labels = draw_scene(np.random.default_rng(seed), SIZE)
    labels = replace(labels, difficult=np.zeros_like(labels.difficult))
    pixels = torch.from_numpy(image).movedim(2, 0)[None]
    images, targets = FastNetwork.in_all_flips(pixels, batched(labels))
    for row, (x, y) in enumerate(FLIPS):
        matrix = np.array([[x, 0, SIZE[0] * (x < 0)], [0, y, SIZE[1] * (y < 0)]], float)
        assert np.array_equal(images[row].movedim(0, 2), image[::y, ::x])
        for name, expected in encode(labels.transformed(matrix), SIZE).items():
            assert (targets[name][row] - expected).abs().mean() < 1e-3, name


def test_a_teachers_maps_are_best_imitated_by_themselves():
    teacher = perfect_heads(batched(Labels.of(straight_leaf((160, 120), length=80, width=40))))
    turned = straight_leaf((166, 120), length=90, width=40, angle=2.5)
    other = perfect_heads(batched(Labels.of(turned)))
    same, different = (
        loss({name: heads[name] for name in CHANNELS if name != "dock"}, as_targets(teacher))
        for heads in (teacher, other)
    )
    assert max(same.values()) < 0.01
    assert all(different[name] > 0.05 for name in ("heat", "shift", "size", "axis", "heading"))
