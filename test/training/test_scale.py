import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumex_perception.imaging.region import Window
from rumex_perception.inference.model import STARTER, ModelInfo
from rumex_training.adaptation.labeller import Labeller
from rumex_training.adaptation.scale import input_size_for, median_leaf_length
from rumex_training.export.weights import read_weights
from rumex_training.recipe import Recipe
from rumex_training.synthesis import draw_scene

INFO = ModelInfo(network="fast", input_size=(640, 384), any_shape=True, threshold=0.6)
CAMERA = (1280, 720)


def size_for(frame, leaf_pixels, recipe=None):
    leaf = leaf_pixels and leaf_pixels / math.sqrt(math.prod(frame))
    return input_size_for(frame, leaf, INFO, recipe or Recipe(input_size=INFO.input_size))


@pytest.mark.parametrize(
    ("leaf", "size"), [(160, (640, 384)), (None, (640, 384)), (80, (800, 480)), (640, (320, 192))]
)
def test_the_scale_changes_only_for_leaves_that_are_too_small_or_too_large(leaf, size):
    assert size_for(CAMERA, leaf) == size


def test_a_recipes_own_input_size_holds():
    assert size_for(CAMERA, 20, Recipe(input_size=(448, 256))) == (448, 256)


@given(st.tuples(st.integers(200, 4000), st.integers(200, 4000)), st.floats(5, 900))
def test_the_input_has_the_frames_shape_and_stays_affordable(frame, leaf):
    size = size_for(frame, leaf)
    letterbox = INFO.model_copy(update={"input_size": size}).letterbox(Window(0, 0, *frame))
    assert math.prod(np.subtract(size, 32)) < Recipe().most_pixels
    assert all(
        side == 96 or side - 33 < letterbox.scale * whole
        for side, whole in zip(letterbox.size, frame, strict=True)
    )


@pytest.mark.parametrize("leaf_length", [50, 220])
def test_the_median_leaf_is_measured_without_labels(leaf_length):
    scenes = [
        draw_scene(np.random.default_rng(n), (512, 512), leaf_length=leaf_length) for n in range(4)
    ]
    lengths = np.concatenate([labels.counted.length for _, labels in scenes])
    true = np.median(np.repeat(lengths, lengths.astype(int)))  # weighted by length
    labeller = Labeller(read_weights(STARTER)[0])
    found = median_leaf_length(labeller, (image for image, _ in scenes), 640 * 640)
    assert 512 * found == pytest.approx(true, rel=0.3)
    assert median_leaf_length(labeller, [np.full((256, 256, 3), 90, np.uint8)], 640 * 640) is None
