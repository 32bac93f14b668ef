from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumex_perception.leaves import BASE, Leaves
from rumex_perception.recordings.bag.writer import write_bag
from rumex_training.data.datasets import read_labelled, read_source
from rumex_training.data.examples import dock_free_ground
from rumex_training.labels.labels import Labels
from rumex_training.synthesis import dataset, draw_scene
from rumex_training.synthesis.cutouts import Cutouts
from rumex_training.synthesis.sprite import LENGTH, Sprite, lay


@given(seed=st.integers(0, 1000), angle=st.floats(0, 7), length=st.floats(60, 200))
def test_a_bent_leaf_carries_its_vein_along(seed, angle, length):
    vein = np.column_stack([np.linspace(16, 16 + LENGTH, 3), [40, 40, 40]])
    y, x = np.mgrid[:80, :160] + 0.5
    spots = [np.exp(-((x - px) ** 2 + (y - py) ** 2) / 8) for px, py in vein]
    sprite = Sprite(np.dstack([*spots, np.ones_like(x)]).astype(np.float32), vein)

    patch = lay(np.random.default_rng(seed), sprite, np.array([300.0, 200.0]), angle, length)

    y, x = np.mgrid[: patch.window.height, : patch.window.width] + 0.5
    for channel, point in enumerate(patch.vein):
        seen = [np.average(axis, weights=patch.pixels[..., channel]) for axis in (x, y)]
        assert np.add(seen, patch.window[:2]) == pytest.approx(point, abs=0.4)


def test_leaves_point_away_from_their_root_and_stay_in_the_picture():
    root = np.array([[128.0, 128.0]])
    drawn = [draw_scene(np.random.default_rng(seed), (256, 256), roots=root) for seed in range(10)]
    leaves = Leaves.concatenate([labels.counted for _, labels in drawn])
    assert 0 < leaves.has_stem.mean() < 1
    assert (((leaves.center - root) * leaves.direction).sum(axis=1) > 0).all()
    assert ((leaves.keypoints >= 0) & (leaves.keypoints <= 256)).all()
    stemless = leaves.keypoints[~leaves.has_stem]
    assert (stemless[:, :BASE] == stemless[:, BASE, None]).all()


def test_written_scenes_read_back_as_they_were_drawn(tmp_path, monkeypatch):
    drawn = []

    def draw_and_keep(*arguments, **options):
        drawn.append(draw_scene(*arguments, **options))
        return drawn[-1]

    monkeypatch.setattr(dataset, "draw_scene", draw_and_keep)
    dataset.write_scenes(tmp_path, 4, seed=5)
    for entry, (image, labels) in zip(read_labelled(tmp_path), drawn, strict=True):
        assert np.abs(entry.read().astype(int) - image).mean() < 6
        np.testing.assert_allclose(entry.labels.counted.corners, labels.counted.corners, atol=0.1)
        np.testing.assert_allclose(
            entry.labels.counted.keypoints, labels.counted.keypoints, atol=0.01
        )
    assert len(drawn) == 4


def test_real_cutouts_are_turned_to_point_right(shared):
    cutouts = Cutouts.read(shared / "data/cutouts")
    assert (len(cutouts.leaves), len(cutouts.weeds), len(cutouts.backgrounds)) == (53, 5, 4)
    for sprite in cutouts.leaves:
        assert sprite.vein[-1] - sprite.vein[0] == pytest.approx((LENGTH, 0), abs=1e-6)
    on_blade = [s.pixels[int(s.vein[4, 1]), int(s.vein[4, 0]), 3] > 0.5 for s in cutouts.leaves]
    assert np.mean(on_blade) > 0.9
    pasted, _ = draw_scene(np.random.default_rng(0), (256, 256), cutouts)
    assert pasted.min(axis=2).mean() > 10


def test_a_broken_cutout_list_is_named_and_nothing_is_written(rumex, tmp_path):
    (tmp_path / "leaves.json").write_text('{"a.png": {"polyline": []}}')
    result = rumex("synthesize", "--out", tmp_path / "out", "--cutouts", tmp_path, status=2)
    assert "leaves.json" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_scene_whose_leaves_are_all_hidden_is_read_as_one_without_dock(tmp_path, monkeypatch):
    hidden = replace(Labels.of(Leaves.empty()), roots=np.array([[5.0, 6.0]]))
    monkeypatch.setattr(
        dataset, "draw_scene", lambda *_, **__: (np.zeros((64, 64, 3), "u1"), hidden)
    )
    dataset.write_scenes(tmp_path, 1, side=64)
    assert len(read_source(tmp_path).train) == 1


def test_scenes_are_the_same_on_any_number_of_cores(tmp_path, monkeypatch):
    write_bag(tmp_path / "grass", [np.full((96, 96, 3), (60, 110, 40), np.uint8)] * 2)
    grounds = [dock_free_ground(tmp_path / "grass")]
    monkeypatch.setattr(dataset, "_SCENES_PER_JOB", 1)
    for cores in (1, 2):
        monkeypatch.setattr(dataset, "usable_cores", lambda cores=cores: cores)
        dataset.write_scenes(tmp_path / str(cores), 5, side=128, grounds=grounds)
    one, two = ([file.read_bytes() for file in sorted(tmp_path.glob(f"{n}/**/*.*"))] for n in "12")
    assert len(one) == 6
    assert one == two
