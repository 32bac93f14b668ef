"""The models that users stored with earlier releases keep working."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from rumex_perception import Detector
from rumex_perception.imaging.photos import write_photo
from rumex_perception.inference.model import FORMAT_VERSION, ONNX_FILE, Model
from rumex_training.adaptation.marks import after_learning
from rumex_training.adaptation.names import Method
from rumex_training.data.examples import sorted_pictures
from rumex_training.export.model_folder import export_again
from rumex_training.jobs.adapt import Adaptation
from rumex_training.synthesis.scrolling import scrolling_scenes
from rumex_training.training.hardware import Hardware
from rumex_training.training.schedule import Budget


@pytest.fixture(scope="module")
def frame():
    return next(scrolling_scenes(1))


def model_of(version):
    return Path(__file__).parents[1] / "models" / f"format_{version}"


@pytest.mark.parametrize(("version", "input_size"), [(1, (320, 256)), (2, (608, 480))])
def test_it_is_letterboxed_as_it_was_and_exports_to_the_same_leaves(
    version, input_size, frame, tmp_path
):
    released = Detector.open(model_of(version))
    assert released.model.info.format_version == version
    assert released.letterbox(frame).size == input_size
    folder = shutil.copytree(model_of(version), tmp_path / "model")
    (folder / ONNX_FILE).unlink()
    export_again(folder)
    before, after = released.detect(frame), Detector.open(folder).detect(frame)
    assert len(before) > 2
    np.testing.assert_allclose(after.keypoints, before.keypoints, atol=0.05)
    np.testing.assert_allclose(after.score, before.score, atol=1e-4)
    network_scores = released.backend.run(released.letterbox(frame).cut(frame)).score
    assert np.isin(before.score, network_scores).all(), "nothing pools or rescores its leaves"


def test_it_gets_the_starters_second_look_once_it_has_examples(frame, tmp_path):
    write_photo(tmp_path / "dock.jpg", frame)
    examples = sorted_pictures([tmp_path], [])
    [mark] = after_learning(Detector.open(model_of(2)), examples).second_look.probe.marks
    assert mark.is_dock


@pytest.mark.parametrize("version", [1, 2])
def test_it_adapts(version, frame, bag, source, tmp_path):
    released, out = model_of(version), tmp_path / "model"
    options = {"model": released, "method": Method.MAAD, "gated": False}
    Adaptation((bag,), out, Budget(2), (source,), **options).run(Hardware())
    info = Model.open(out).info
    assert (info.format_version, info.any_shape) == (FORMAT_VERSION, True)
    assert info.lineage[:-1] == Model.open(released).info.lineage
    assert len(Detector.open(out).detect(frame)) > 2
