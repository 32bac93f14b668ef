"""Adapting to a bag with several cameras."""

import re

import cv2
import numpy as np
import pytest
from support.bags import SECOND, texture
from support.camera_bags import CameraTopic, write_cameras

from rumex_perception.inference.model import STARTER, Model
from rumex_perception.recordings import Field
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.labeller import Labeller
from rumex_training.adaptation.names import Method
from rumex_training.export.weights import read_model
from rumex_training.jobs.adapt import recipe_to_adapt
from rumex_training.jobs.preparation import FieldScale, Preparation
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace
from rumex_training.synthesis import draw_scene
from rumex_training.training.schedule import Budget


def split_of(folder, cameras, frames):
    """Returns the training frames and the held-out frames of a drive at 3 Hz."""
    images = [texture(0, (16, 16))] * frames
    topics = {f"/{name}": CameraTopic(images, name) for name in cameras}
    originals = list(Field.open([write_cameras(folder / "drive", topics)]))
    split = FrameSplit.of(FieldFrames.of((("", f.image()) for f in originals), 256), originals)
    return [originals[row] for row in split.training], [originals[row] for row in split.held_out]


def seconds_apart(training, held_out):
    return min(abs(one.stamp - other.stamp) for one in training for other in held_out) / SECOND


def test_no_camera_is_trained_on_ground_that_another_holds_out(tmp_path):
    training, held_out = split_of(tmp_path, "abc", 100)
    assert {f.camera for f in training} == {f.camera for f in held_out} == {"/a", "/b", "/c"}
    assert 2 <= seconds_apart(training, held_out) < 2.5


def test_a_drive_shorter_than_the_margin_still_leaves_frames_to_train_on(tmp_path):
    training, held_out = split_of(tmp_path, "abc", 7)
    assert len(training) > len(held_out)
    assert seconds_apart(training, held_out) > 0


def test_one_camera_needs_no_margin_in_time(tmp_path):
    training, held_out = split_of(tmp_path, "a", 50)
    assert (len(training), len(held_out)) == (40, 10)


def test_the_teacher_scales_each_camera_by_its_own_size(tmp_path):
    scenes = [draw_scene(np.random.default_rng(n), (320, 320), leaf_length=90)[0] for n in range(3)]
    images = [cv2.resize(scene, (side, side)) for scene in scenes for side in (1920, 320)]
    frames = FieldFrames([""] * len(images), images)
    start, info = read_model(STARTER)
    recipe = recipe_to_adapt(None, info)
    preparation = Preparation(Labeller(start), recipe, Budget(steps=1), Workspace(tmp_path))
    split, scale = FrameSplit(frames, [0], list(range(6))), FieldScale((320, 320), 90 / 320)

    labels = preparation.label_field(split, Method.SOURCE, scale).held_out.pseudo_labels

    large, small = (np.concatenate([each.counted.length for each in labels[n::2]]) for n in (0, 1))
    assert len(large) > 5
    assert len(small) == pytest.approx(len(large), rel=0.3)
    assert np.median(large) == pytest.approx(6 * np.median(small), rel=0.15)


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    def camera(seed, size):
        rng = np.random.default_rng(seed)
        images = [draw_scene(rng, size, leaf_length=size[1] / 3)[0] for _ in range(8)]
        return CameraTopic(images, str(seed), rate=0.2)

    sizes = {"/large": (384, 288), "/small": (192, 160), "/spare": (192, 160)}
    topics = {name: camera(seed, size) for seed, (name, size) in enumerate(sizes.items())}
    topics["/small/compressed"] = topics["/small"]._replace(encoding="png")
    return write_cameras(tmp_path_factory.mktemp("cameras") / "drive", topics)


def test_adapt_uses_every_camera_and_resumes_only_with_the_same_topics(
    rumex, dino, drive, source, tmp_path
):
    recipe = "extends: fast-adapt\nbatch: 2\nframes: 12\nfoundation: {views: 1}\n"
    (tmp_path / "recipe.yaml").write_text(recipe + "optimizer: {rate: 0.05}")  # the gate rejects it
    command = "adapt", drive, "--out", tmp_path / "model", "--source", source, "--steps", 4
    command += "--config", tmp_path / "recipe.yaml"

    said = rumex(*command, status=3).stderr
    assert re.search(r"By camera: [3-5] of /large, [3-5] of /small, [3-5] of /spare\.", said)
    assert "drive:/" in (tmp_path / "model.rejected.html").read_text()

    said = rumex(*command, "--topic", "/small", "--topic", "/large", status=3).stderr
    assert re.search(r"By camera: [5-7] of /large, [5-7] of /small\.", said)

    said = rumex(*command, "--topic", "large", "--topic", "/small", "--no-gate").stderr
    assert "Resuming" in said and "Chose" not in said
    assert Model.open(tmp_path / "model").info.input_size == (384, 288)


def test_train_has_its_teacher_label_the_named_cameras(rumex, drive, source, tmp_path):
    (tmp_path / "recipe.yaml").write_text("extends: fast\nbatch: 2\nframes: 6\n")
    options = "--source", source, "--config", tmp_path / "recipe.yaml", "--steps", 1
    models = "--model", STARTER, "--teacher", STARTER, "--out", tmp_path / "model"
    said = rumex("train", drive, "--topic", "/large", "--topic", "/spare", *options, *models).stderr
    assert re.search(r"By camera: [2-4] of /large, [2-4] of /spare\.", said)
