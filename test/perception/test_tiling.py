import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support.models import straight_leaf

from rumex_perception import Detector, Leaves
from rumex_perception.imaging.photos import read_photo
from rumex_perception.imaging.region import Window
from rumex_perception.inference.model import STARTER
from rumex_perception.tiling import tiled_if_small

SIDE = st.integers(2000, 6000)


def scale_of(window):
    return min(550 / (window.width * window.height) ** 0.5, 1)


def search(window, centers, length):
    """Returns the leaves and the number of windows, for a network that is blind under 25 px."""
    leaves = Leaves.concatenate([straight_leaf(center, length=length) for center in centers])
    windows = []

    def find(tile):
        windows.append(tile)
        offset = leaves.center - tile[:2]
        inside = ((offset >= 0) & (offset < tile[2:])).all(axis=1)
        return leaves[inside & (length * scale_of(tile) > 25)]

    return tiled_if_small(find(window), window, find, scale_of), len(windows)


@given(st.builds(Window, st.integers(0, 500), st.integers(0, 500), SIDE, SIDE))
def test_every_small_leaf_is_found_once(window):
    centers = window[:2] + np.random.default_rng(0).integers(0, window[2:], (60, 2))
    found, _ = search(window, centers, length=45)
    assert sorted(found.center.tolist()) == sorted(centers.tolist())


def test_a_photo_of_large_leaves_and_a_cameras_frame_take_one_pass():
    assert search(Window(0, 0, 4000, 3000), [(900, 900)], length=600)[1] == 1
    assert search(Window(0, 0, 1920, 1080), [(900, 900)], length=30)[1] == 1


def test_joined_pictures_give_about_the_plants_that_they_give_apart(shared):
    detector = Detector.open(STARTER)
    images = [read_photo(path) for path in sorted(shared.glob("data/meadow/images/*.jpg"))[:12]]
    apart = sum(len(detector.process(image).plants) for image in images)
    joined = np.vstack([np.hstack(images[row : row + 4]) for row in (0, 4, 8)])
    assert apart > 10
    assert 0.7 * apart < len(detector.process(joined).plants) < 1.5 * apart
