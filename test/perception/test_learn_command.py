"""`rumex learn`, with simulated marks on real clips."""

import os
import re
from pathlib import Path

import pytest
from support.reviews import mark_of, write_review

from rumex_perception import Detector
from rumex_perception.inference.model import FORMAT_VERSION, ONNX_FILE, STARTER, WEIGHTS_FILE, Model
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.plants import leaves_in_boxes


def plants_of(detector, frames):
    """Each plant with its picture, and whether it is on a dock."""
    for frame in frames:
        found = detector.process(image := frame.read())
        on_dock = leaves_in_boxes(frame.labels, found.leaves)
        yield from ((image, plant, on_dock[list(plant.leaves)].any()) for plant in found.plants)


@pytest.fixture(scope="module")
def frames(shared):
    return read_labelled(shared / "data/clips")


@pytest.fixture(scope="module")
def review(frames, tmp_path_factory):
    plants = list(plants_of(Detector.open(STARTER), frames[::4]))
    docks, others = ([each for each in plants if each[2] == kind] for kind in (True, False))
    chosen = [each for kind in (docks, others) for each in kind[:: max(len(kind) // 10, 1)][:10]]
    marks = [mark_of(*each, time=number) for number, each in enumerate(chosen)]
    return write_review(tmp_path_factory.mktemp("review") / "review.jsonl", marks)


def test_marks_spare_other_plants_in_other_frames_without_torch(rumex, review, frames, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('a robot has no torch')")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    out = tmp_path / "model"
    said = rumex("learn", review, "--out", out, env=os.environ | {"PYTHONPATH": path}).stderr
    assert re.search(r"Mistakes: \d+ before, \d+ after", said)
    assert {file.name for file in out.iterdir()} == {ONNX_FILE, WEIGHTS_FILE}

    before, after = (
        [is_dock for *_, is_dock in plants_of(Detector.open(model), frames[2::4])]
        for model in (STARTER, out)
    )
    assert after.count(False) < 0.7 * before.count(False)
    assert after.count(True) > 0.8 * before.count(True)

    again = rumex("learn", review, "--model", out, "--out", tmp_path / "again").stderr
    assert "had learnt all of these marks already" in again


def test_a_model_of_an_earlier_format_gains_a_second_look(rumex, review, tmp_path):
    released = Path(__file__).parents[1] / "models" / "format_1"
    rumex("learn", review, "--model", released, "--out", tmp_path / "model")
    model = Model.open(tmp_path / "model")
    assert model.info.format_version == FORMAT_VERSION
    assert model.encoder_graph() == Model.open(STARTER).encoder_graph()
    assert len(model.info.probe.marks) == len(review.read_text().splitlines())


def test_a_file_that_is_no_review_writes_nothing(rumex, tmp_path):
    (tmp_path / "plants.csv").write_text("id,score\n1,0.9\n")
    said = rumex("learn", tmp_path / "plants.csv", "--out", tmp_path / "model", status=2).stderr
    assert "Save review" in said
    assert not (tmp_path / "model").exists()
