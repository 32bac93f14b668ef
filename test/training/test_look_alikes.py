"""The teacher's plants get a second look before they are taught."""

from dataclasses import replace

import numpy as np
import pytest
from support.models import straight_leaf

from rumex_perception.detector import Detector
from rumex_perception.imaging.resampling import rescale
from rumex_perception.inference.model import STARTER
from rumex_perception.leaves import Leaves
from rumex_training.adaptation import look_alikes
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.labeller import Labeller
from rumex_training.adaptation.look_alikes import species_log_odds, without_look_alikes
from rumex_training.adaptation.marks import after_learning
from rumex_training.adaptation.names import Method
from rumex_training.data.datasets import read_labelled
from rumex_training.data.examples import sorted_pictures
from rumex_training.export.weights import read_model
from rumex_training.jobs.adapt import recipe_to_adapt
from rumex_training.jobs.preparation import FieldScale, Preparation
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace
from rumex_training.labels.labels import Labels
from rumex_training.synthesis.scrolling import scrolling_scenes
from rumex_training.training.schedule import Budget


@pytest.fixture(scope="module")
def detector():
    return Detector.open(STARTER, threads=1)


def test_other_species_become_weeds_and_doubtful_plants_are_ignored():
    leaves = Leaves.concatenate([straight_leaf((100 * n, 0)) for n in range(4)])
    weed, doubtful = look_alikes.OTHER_WEED_BELOW - 0.01, look_alikes.IGNORED_BELOW - 0.01
    labels = Labels.of(leaves, np.array([False, False, False, True]))
    labels = without_look_alikes(labels, np.array([weed, doubtful, 0, 0.5]))
    assert labels.leaves.center[:, 0].tolist() == [100, 200, 300]
    assert labels.difficult.tolist() == [True, False, True]
    assert [outline.mean(axis=0)[0] for outline in labels.outlines] == [100, 200, 300]
    np.testing.assert_array_equal(labels.other_weeds, leaves.corners[:1])


def test_the_look_is_taken_at_the_cameras_resolution(detector):
    image = next(scrolling_scenes(1))
    leaves, small = detector.detect(image), rescale(image, 1 / 16)
    labels = {0: Labels.of(leaves.transformed(np.eye(2, 3) / 16))}

    def log_odds(image, labels, *originals):
        frames = FieldFrames([""], [image], originals=originals)
        return species_log_odds(detector.second_look, frames, labels)[0]

    at_full_size = pytest.approx(log_odds(image, {0: Labels.of(leaves)}), abs=0.05)
    assert log_odds(small, labels, image.copy) == at_full_size
    assert log_odds(small, labels) != at_full_size


def test_real_weeds_are_taught_less_and_docks_are_spared(detector, shared, tmp_path):
    docks = [frame.read for frame in read_labelled(shared / "data/field")[::6]]
    paths = sorted((shared / "data/look_alikes/other").iterdir())[::8]
    weeds = sorted_pictures([], paths)
    originals = docks + [weed.labelled.read for weed in weeds]
    frames = FieldFrames.read([""] * len(originals), originals, 448**2)
    start, info = read_model(STARTER)
    labeller, recipe = Labeller(start).of_any_species(), recipe_to_adapt(None, info)
    plain = Preparation(labeller, recipe, Budget(1), Workspace(tmp_path))

    def taught_as_dock(second_look):
        (tmp_path / "species.json").unlink(missing_ok=True)
        split = FrameSplit(frames, [0], list(range(len(frames))))
        preparation = replace(plain, second_look=second_look)
        labelled = preparation.label_field(split, Method.SOURCE, FieldScale((448, 448), None))
        counts = [len(labels.counted) for labels in labelled.held_out.pseudo_labels]
        return np.array([sum(counts[: len(docks)]), sum(counts[len(docks) :])])

    unseen, general = taught_as_dock(None), taught_as_dock(detector.second_look)
    marked = taught_as_dock(after_learning(detector, weeds).second_look)

    assert unseen.min() > 5
    for docks_leaves, weeds_leaves in general, marked:
        assert docks_leaves > 0.7 * unseen[0]
        assert weeds_leaves < 0.85 * unseen[1]
