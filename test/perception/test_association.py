"""The plant map's geometry: association, steps and drift."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rumex_perception.mapping.association import GATE, associate
from rumex_perception.mapping.drift import DriftTotals
from rumex_perception.mapping.steps import pose_after, step_between
from rumex_perception.poses import inverse, level_pose, pose_from, transform_points
from rumex_training.synthesis.drive import Drift, Route, arc, reverse, spin, straight

places = arrays(float, st.tuples(st.integers(0, 6), st.just(2)), elements=st.floats(-9, 9))
poses = st.builds(level_pose, st.tuples(*[st.floats(-50, 50)] * 3), st.floats(-3, 3))
legs = st.one_of(
    st.builds(straight, st.floats(0.5, 4)),
    st.builds(reverse, st.floats(0.5, 4)),
    st.builds(spin, st.floats(10, 180)),
    st.builds(arc, st.floats(0.5, 2), st.floats(-180, -10)),
)


@given(places, places)
def test_pairs_are_one_to_one_within_the_gate_and_none_is_left_out(rows, columns):
    offsets = rows[:, None] - columns
    pairs, within = associate(offsets, np.eye(2)), (offsets**2).sum(axis=2) < GATE
    assert len(set(pairs.values())) == len(pairs)
    assert all(within[pair] for pair in pairs.items())
    within[list(pairs)] = within[:, list(pairs.values())] = False
    assert not within.any()


def test_a_shifted_row_is_matched_as_a_whole_where_nearest_first_would_slip_by_one():
    row = np.outer(np.arange(4), (2.0, 0))
    assert associate(row[:, None] - row + (1.1, 0), np.eye(2)) == {0: 0, 1: 1, 2: 2, 3: 3}


def test_an_unknown_offset_makes_no_pair():
    assert associate(np.array([[[np.nan, 0], [1.0, 0]]]), np.eye(2)) == {0: 1}


@given(poses, poses)
def test_a_step_leads_from_one_pose_to_the_other(before, after):
    assert pose_after(before, step_between(before, after)) == pytest.approx(after, abs=1e-9)


@given(arrays(float, (3, 4), elements=st.floats(0.1, 1)))
def test_a_stack_of_poses_is_each_pose_and_has_an_inverse(rows):
    stack = pose_from(rows[:, :3], rows)
    assert stack[1] == pytest.approx(pose_from(rows[1, :3], rows[1]))
    assert inverse(stack) @ stack == pytest.approx(np.tile(np.eye(4), (3, 1, 1)))


@given(st.lists(legs, min_size=1, max_size=3))
def test_drift_predicts_how_far_each_steady_error_moves_a_plant(legs):
    """The simulator integrates the wrong odometry, and shares no code with the prediction."""
    route, error, plant = Route(legs), 1e-4, np.array([1.0, 0.5, 0])

    def track(drift):
        ticks = route.integrate(drift)[::2]
        return level_pose(ticks * (1, 1, 0), ticks[:, 2])

    true, totals = track(Drift()), DriftTotals.zero()
    for before, after in pairwise(true):
        totals = totals.after_step(before, after, odometry_drift=error)
    steady = DriftTotals(totals.systematic, np.zeros((3, 3)))

    expected = np.zeros((2, 2))
    for drift in Drift(scale=error), Drift(turn_scale=error), Drift(curvature=error / 2):
        miss = (transform_points(track(drift)[-1] @ inverse(true[-1]), plant) - plant)[:2]
        expected += np.outer(miss, miss)
    found = steady.covariance_since(DriftTotals.zero(), plant)
    assert found / error**2 == pytest.approx(expected / error**2, rel=0.1, abs=0.5)
