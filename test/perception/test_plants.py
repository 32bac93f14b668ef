import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumex_perception.leaves import Leaves
from rumex_perception.plants import find_plants


def leaf(root, bearing, length=100.0, gap=30.0, has_stem=False, score=0.9):
    outwards = np.array([np.cos(bearing), np.sin(bearing)])
    reach = np.r_[np.linspace(gap / 3 if has_stem else gap, gap, 4), gap + length * np.r_[1:5] / 4]
    line = root + reach[:, None] * outwards
    return Leaves([score], [line[5]], [length], [length / 2], [bearing], [line], [has_stem])


def rosette(root, count=5):
    return Leaves.concatenate(
        [leaf(root, 2.4 * n, 80 + 10 * n, 20 + 5 * n, n % 2) for n in range(count)]
    )


any_leaves = st.lists(
    st.builds(
        leaf,
        st.tuples(st.floats(-50, 700), st.floats(-50, 700)),
        st.floats(-4, 4),
        length=st.floats(0, 400),
        gap=st.floats(0, 100),
        has_stem=st.booleans(),
        score=st.floats(0, 1),
    ),
    max_size=12,
).map(Leaves.concatenate)


@given(any_leaves)
def test_every_leaf_joins_one_plant_with_a_proper_covariance(leaves):
    plants = find_plants(leaves)
    assert sorted(row for plant in plants for row in plant.leaves) == list(range(len(leaves)))
    for plant in plants:
        assert np.isfinite(plant.root).all() and np.linalg.eigvalsh(plant.covariance).min() > 0


def test_neighbours_whose_leaves_overlap_stay_apart():
    plants = find_plants(Leaves.concatenate([rosette((200, 200), 6), rosette((380, 230))]))
    assert [plant.leaves for plant in plants] == [(0, 1, 2, 3, 4, 5), (6, 7, 8, 9, 10)]
    assert np.array([plant.root for plant in plants]) == pytest.approx(
        np.array([(200, 200), (380, 230)]), abs=4
    )


@given(st.floats(-4, 4), st.floats(0.5, 5))
def test_roots_turn_and_scale_with_the_picture(turn, scale):
    linear = scale * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    leaves = rosette((200, 100), 2)
    (before,), (after,) = map(find_plants, (leaves, leaves.transformed(np.c_[linear, (7, 9)])))
    assert after.root == pytest.approx(linear @ before.root + (7, 9))
    assert after.covariance == pytest.approx(linear @ before.covariance @ linear.T, abs=1e-6)


def test_a_lone_leaf_has_its_root_behind_it_and_is_unsure_how_far():
    (plant,) = find_plants(leaf((0, 0), 0, gap=30))
    assert plant.root == pytest.approx((0, 0), abs=1e-6)
    assert plant.covariance[0, 0] > 1.5 * plant.covariance[1, 1]
    assert plant.reach == pytest.approx(130)


def test_a_leaf_found_the_wrong_way_round_hardly_moves_the_root():
    plants = find_plants(Leaves.concatenate([rosette((0, 0)), leaf((160, 0), np.pi)]))
    assert np.linalg.norm(plants[0].root) < 6


def test_young_leaves_in_the_heart_of_a_large_plant_belong_to_it():
    large = [leaf((0, 0), bearing, length=250, gap=80) for bearing in (0, 2, 4)]
    young = [leaf(place, 1, length=40, gap=10) for place in ((60, 0), (-50, 30))]
    assert len(find_plants(Leaves.concatenate(large + young))) == 1


def test_a_far_stray_leaf_does_not_split_a_rosette():
    plants = find_plants(
        Leaves.concatenate([rosette((0, 0), 6), leaf((900, 0), 0, 300, score=0.05)])
    )
    assert [plant.leaves for plant in plants] == [(0, 1, 2, 3, 4, 5), (6,)]


def test_two_rosettes_closer_than_a_blades_length_are_split():
    plants = find_plants(Leaves.concatenate([rosette((200, 200)), rosette((270, 240))]))
    assert sorted(plant.leaves for plant in plants) == [(0, 1, 2, 3, 4), (5, 6, 7, 8, 9)]
    assert len(find_plants(rosette((200, 200), 12))) == 1
