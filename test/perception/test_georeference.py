"""Odometry placed on the earth, and TF read between its samples."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pyproj import Geod
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation, Slerp

from rumex_perception.poses import heading_of, level_pose, pose_from, quaternion_from
from rumex_perception.recordings.drive import Odometry, Trajectory
from rumex_perception.recordings.drive.transforms import Link, TransformTree
from rumex_perception.survey.gnss.fixes import Fixes, NotPlaced
from rumex_perception.survey.gnss.georeference import georeference
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_training.synthesis.drive import Drift, passes, survey_drive

WAY = survey_drive(3, 20)
ANTENNA, CAMERA = level_pose((-0.3, 0.2, 0.9), 0), level_pose((0.6, 0, 0.7), 0)


def positions(trajectory, stamps, mount):
    return (trajectory.pose_at(stamps) @ mount)[:, :2, 3]


class Trial:
    def __init__(self, way=WAY, bearing=2.0, deviation=0.02):
        self.stamps = np.arange(0, way.route.seconds, 0.1)
        true = level_pose(0, bearing) @ np.array([way.pose(time) for time in self.stamps])
        self.truth = Trajectory(self.stamps, true[:, :2, 3], np.unwrap(heading_of(true)), 0)
        self.poses = np.array([way.odometry(time) for time in self.stamps])
        self.rng = np.random.default_rng(way.seed)
        self.times = self.stamps[::2] + 0.03
        noise = self.rng.normal(0, deviation, (len(self.times), 2))
        self.fixes = positions(self.truth, self.times, ANTENNA) + noise
        self.deviation = np.full(len(self.times), deviation)

    def during(self, start, end):
        return (start < self.times) & (self.times < end)

    def solve(self, kept=slice(None)):
        antenna = np.tile(ANTENNA, (len(self.times), 1, 1))
        fixes = Fixes(self.times, self.fixes, self.deviation, antenna)[kept]
        self.placement = georeference(Odometry.of(self.stamps, self.poses, 0.03), [fixes], 0.03)
        placed = positions(self.placement.trajectory, self.stamps, CAMERA)
        return np.linalg.norm(placed - positions(self.truth, self.stamps, CAMERA), axis=1)


@settings(max_examples=10, phases=[Phase.generate])
@given(st.floats(-3.2, 3.2), st.floats(5, 50), st.sampled_from([-0.03, 0.03]), st.integers(0, 99))
def test_a_gap_of_ten_seconds_is_bridged_anywhere(bearing, start, error, seed):
    trial = Trial(replace(WAY, drift=Drift.of(error, noise=error), seed=seed), bearing)
    errors = trial.solve(~trial.during(start, start + 10))
    assert errors.max() < 0.08 and np.median(errors) < 0.015
    deviation = trial.placement.trajectory.deviation
    assert (errors < 3 * deviation).all()
    assert 0.02 <= deviation.min() < 0.025 and 0.08 < deviation.max() < 0.2


@pytest.mark.parametrize("seconds", [0.3, 8])
@pytest.mark.parametrize("metres", [0.5, 3, 5000])
@pytest.mark.parametrize("start", [-0.1, 10, 19])
def test_wild_fixes_that_claim_to_be_good_are_not_followed(seconds, metres, start):
    trial = Trial()
    wild = trial.during(start, start + seconds)
    trial.fixes[wild] += metres * np.array([np.cos(seconds), np.sin(seconds)])
    assert trial.solve().max() < (0.12 if start > 0 else 0.35)
    assert (trial.placement.receivers[0].used == ~wild).all()


def test_fixes_count_by_their_covariance():
    trial = Trial()
    vague = trial.during(25, 37)  # RTK is lost, and the receiver says so
    trial.fixes[vague] += (0.8, 0)
    trial.deviation[vague] = 1.0
    assert trial.solve().max() < 0.1


def test_a_plain_receiver_gives_places_as_good_as_its_own():
    trial = Trial(deviation=1.5)
    assert trial.solve().max() < 2
    assert trial.placement.trajectory.deviation.min() == pytest.approx(1.5, rel=0.05)


def test_a_swaying_mast_is_not_taken_for_a_wandering_receiver():
    trial = Trial(deviation=0.012)
    bumps = gaussian_filter1d(trial.rng.normal(size=trial.fixes.shape), 1.5, axis=0)
    trial.fixes += 0.03 * bumps / bumps.std()
    assert trial.solve().max() < 0.1
    assert np.median(trial.placement.trajectory.deviation) < 0.07


def test_odometry_that_is_reset():
    trial = Trial()
    trial.poses[300:] = np.linalg.inv(trial.poses[300]) @ trial.poses[300:]
    assert trial.solve().max() < 0.06


def test_wheels_that_spin():
    trial = Trial()
    spun = np.clip(trial.stamps - 30, 0, 2)  # a metre a second too many, for two seconds
    steps = np.linalg.inv(trial.poses[:-1]) @ trial.poses[1:]
    steps[:, 0, 3] += np.diff(spun)
    for row, step in enumerate(steps):
        trial.poses[row + 1] = trial.poses[row] @ step
    assert trial.solve().max() < 0.3


def test_a_skid_turn_between_slow_fixes_is_no_jump():
    trial = Trial(replace(WAY, route=passes(2, 10, speed=1.5), drift=Drift(0.03, 0.25, -0.015)))
    assert trial.solve(slice(None, None, 5)).max() < 0.3
    assert trial.placement.receivers[0].used.all()


def test_a_long_way_whose_odometry_curls_up():
    assert Trial(replace(WAY, route=passes(3, 150))).solve().max() < 0.06


def test_fixes_that_cannot_place_the_way_are_refused():
    with pytest.raises(NotPlaced, match="moved too little"):
        Trial().solve(slice(3))
    trial = Trial()
    trial.fixes = trial.rng.permutation(trial.fixes)
    with pytest.raises(NotPlaced, match="disagree"):
        trial.solve()
    trial.fixes = trial.rng.normal(0, 0.02, trial.fixes.shape)  # those of the base station
    with pytest.raises(NotPlaced, match="disagree"):
        trial.solve()


@given(st.floats(-180, 180), st.floats(-80, 80), st.floats(-180, 180), st.floats(1, 2000))
def test_the_local_map_is_true_to_scale_and_north(longitude, latitude, azimuth, metres):
    there = Geod(ellps="WGS84").fwd(longitude, latitude, azimuth, metres)[:2]
    local_map = LocalMap(longitude, latitude)
    point = local_map.from_degrees(there)
    east_and_north = np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))
    assert point[0] == pytest.approx(metres * np.array(east_and_north), abs=1e-3)
    assert local_map.from_degrees(local_map.to_degrees(point)) == pytest.approx(point, abs=1e-6)


@given(st.integers(0, 999), st.floats(0, 1), st.sampled_from([1, -1]))
def test_tf_is_interpolated_along_the_chain_between_two_frames(seed, share, sign):
    rng = np.random.default_rng(seed)
    angles, shifts = rng.uniform(-3, 3, 3), rng.normal(size=(3, 3))
    turns = np.array([quaternion_from(*angles), quaternion_from(*(angles + 0.05))])
    moving, mount, other = Link("odom", False), Link("base", True), Link("map", False)
    moving.add(11, shifts[1], sign * turns[1])  # out of order, and as either quaternion
    moving.add(10, shifts[0], turns[0])
    moving.add(20, shifts[0], turns[0])
    mount.add(0, shifts[2], turns[1])
    tree = TransformTree({"base": moving, "camera": mount, "odom": other})

    turn = Slerp([0, 1], Rotation.from_quat(turns))(share).as_quat()
    base = pose_from(shifts[0] + share * (shifts[1] - shifts[0]), turn)
    expected = base @ pose_from(shifts[2], turns[1])
    stamps = np.array([10 + share, 9.9, 15, 20.1])
    found = tree.at("odom", "camera", stamps)
    assert found[0] == pytest.approx(expected, abs=1e-3)
    assert np.isnan(found[1:, :3]).all(), "before, in a gap, and after"
    assert tree.at("camera", "odom", stamps)[0] == pytest.approx(np.linalg.inv(found[0]))
    assert tree.connects("camera", "map") and not tree.connects("camera", "gps")
