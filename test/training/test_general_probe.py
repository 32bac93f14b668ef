"""What the starter's second look is made from."""

import numpy as np
import pytest

from rumex_perception import Detector
from rumex_perception.inference.model import STARTER
from rumex_perception.species.crops import LeafCrops
from rumex_perception.species.encoder import Look
from rumex_training.data.examples import dock_free_ground
from rumex_training.species.general_probe import fit_probe, looks_at
from rumex_training.species.no_leaves import clutter_as_leaves
from rumex_training.synthesis import draw_scene
from rumex_training.training.augmentation import in_motion

NO_ROOTS = np.zeros((0, 2))


def scenes(count, **options):
    return [draw_scene(np.random.default_rng(n), (320, 320), **options) for n in range(count)]


def test_look_alikes_are_labelled_as_other_weeds_and_never_as_leaves():
    for _, labels in scenes(12, roots=NO_ROOTS, weed_scale=1):
        assert labels.other_weeds and not len(labels.leaves)


def test_plants_get_their_verdicts_from_the_labels():
    detector, rng = Detector.open(STARTER), np.random.default_rng(0)
    docks, weeds = (
        looks_at(pictures, detector, detector.second_look.encoder, rng)[1]
        for pictures in (scenes(8), scenes(16, roots=NO_ROOTS, weed_scale=1))
    )
    assert docks.mean() > 0.7
    assert len(weeds) > 0 and not weeds.any()


def test_each_probe_learns_from_leaves_of_its_own_size():
    is_dock = np.arange(40) % 4 == 0
    embeddings = np.eye(2)[is_dock.astype(int)]
    small = [Look(each, 30) for each in embeddings]
    large = [Look(each[::-1], 90) for each in embeddings]  # the other way round
    both = small + large, np.tile(is_dock, 2)
    probe = fit_probe(b"", both, both)
    assert [probe.log_odds(look) > 0 for look in both[0]] == both[1].tolist()


def test_the_starter_rules_out_flowers_dead_leaves_and_machine_parts(shared):
    second_look = Detector.open(STARTER).second_look
    grass = dock_free_ground(shared / "data/cutouts/backgrounds")
    log_odds = [
        second_look.probe.log_odds(second_look.encoder.look(LeafCrops.of(*each)))
        for each in clutter_as_leaves(np.random.default_rng(7), 20, grass)
    ]
    assert np.median(log_odds) < -1


@pytest.mark.parametrize("seed", range(5))
def test_motion_blur_spreads_a_point_along_a_line_about_its_place(seed):
    image = np.zeros((41, 41, 3), np.float32)
    image[20, 20] = 1
    blurred = in_motion(np.random.default_rng(seed), image)[..., 0]
    points, weights = np.argwhere(blurred > 1e-6), blurred[blurred > 1e-6]
    assert weights.sum() == pytest.approx(1)
    assert np.average(points, axis=0, weights=weights) == pytest.approx((20, 20), abs=0.05)
    across, along = np.linalg.eigvalsh(np.cov(points.T, aweights=weights, ddof=0))
    assert across < 0.15 and along > 0.6
