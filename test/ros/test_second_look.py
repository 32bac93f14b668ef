"""The node takes second looks, and obeys a model that has learnt from marks."""

from functools import partial

import numpy as np
import pytest
from support.oracle import true_picture, write_oracle_model
from support.ros_detector import play_drive, running

from rumex_perception.inference.copying import write_copy_of
from rumex_perception.inference.model import STARTER, Model
from rumex_training.synthesis.drive import DRIVES, score

DRIVE = DRIVES["no depth"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """The true leaves, with the starter's encoder and a probe whose answer is fixed."""
    folder, starter = tmp_path_factory.mktemp("models"), Model.open(STARTER)
    oracle = Model.open(write_oracle_model(folder / "oracle", DRIVE.camera.size))
    for name, log_odds in ("dock", 0.0), ("other", -5.0):
        fixed = starter.info.probe.large_leaves.model_copy(update={"bias": 100, "most": log_odds})
        probe = starter.info.probe.model_copy(update={"small_leaves": fixed, "large_leaves": fixed})
        (folder / name).mkdir()
        info = oracle.info.model_copy(update={"probe": probe})
        write_copy_of(oracle, info, "fixed", starter.encoder_graph(), folder / name)
    return folder


def test_the_second_look_and_the_threshold_decide_what_is_listed(ros, models):
    with running(model=models / "dock") as rig:
        rig.listen("plants", "markers")
        rig.connect_camera()
        play = partial(play_drive, rig, DRIVE, partial(true_picture, DRIVE), None)
        result = score(DRIVE, play())
        assert result.ids == [1, 1, 1, 1]
        assert np.median(result.errors) < 0.02

        assert rig.set("model", str(models / "other")).successful
        assert not any(plants for _, plants in play())

        assert rig.set("threshold", 0.01).successful
        assert score(DRIVE, play()).ids == [1, 1, 1, 1]
