import numpy as np
import pytest
from support.models import straight_leaf, write_spot_model

from rumex_perception import Detector, Leaves
from rumex_perception.familiarity import FieldWatch
from rumex_perception.imaging.photos import Reduced, write_photo
from rumex_perception.imaging.statistics import SceneStatistics, measure


def grass(seed, gain=1.0):
    noise = np.random.default_rng(seed).uniform(0.5, 1.5, (128, 128, 1))
    return (noise * (60, 110, 50) * gain).astype(np.uint8)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its input is half as large as the frames."""
    scene = SceneStatistics.of([measure(grass(n, 0.95 + n / 50)) for n in range(6)])
    return write_spot_model(tmp_path_factory.mktemp("model"), scene=scene, leaf_length=10)


def test_dusk_is_reported_and_a_passing_shadow_is_not(model):
    watch = FieldWatch(Detector.open(model), window=10)
    for gain in 0.4, 1, 1, 1.05, 0.4, 1:
        watch.observe(Reduced(grass(9, gain)), Leaves.empty())
        assert not watch.warning()
    for _ in range(5):
        watch.observe(Reduced(grass(9, 0.4)), Leaves.empty())
    named = [name for name in SceneStatistics.model_fields if name in watch.warning()]
    assert named == ["intensity", "brightness", "sobel"]


@pytest.mark.parametrize(("length", "warns"), [(8, True), (20, False), (30, False), (60, True)])
def test_leaves_of_another_size_are_reported_in_a_familiar_scene(model, length, warns):
    watch = FieldWatch(Detector.open(model))
    for seed in range(5):
        watch.observe(Reduced(grass(seed)), Leaves.concatenate([straight_leaf(length=length)] * 5))
    assert (f"leaves are {length // 2} px long" in (watch.warning() or "")) == warns


@pytest.mark.parametrize(("gain", "warns"), [(1, False), (0.4, True)])
def test_detect_warns_of_another_field(rumex, model, tmp_path, gain, warns):
    for seed in range(4):
        write_photo(tmp_path / f"{seed}.png", grass(seed, gain))
    said = rumex("detect", tmp_path, "--model", model).stderr
    assert ("unlike the one that the model was adapted to" in said) == warns
