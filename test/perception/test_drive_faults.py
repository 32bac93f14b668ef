"""Each fault of a camera, a pose or a clock on a drive: no plant may come of it."""

from dataclasses import replace

import numpy as np
import pytest

from rumex_perception import Localizer
from rumex_perception.poses import level_pose, pose_from, quaternion_from
from rumex_training.synthesis.drive import (
    DRIVES,
    START,
    Pasture,
    SimulatedCamera,
    SimulatedDrive,
    during,
    follow,
    frames_of,
    jump_at,
    out_and_back,
    reports_of,
    rosette,
    score,
)
from rumex_training.synthesis.drive.scenarios import plants_listed

DRIVE = DRIVES["no depth"]
FAST = replace(DRIVE, rate=30, route=out_and_back(4.5, speed=1))


def faults_in(results):
    return {fault.name for _, result in results for fault in result.faults}


def silent_times(results):
    return [frame.time for frame, result in results if result.tracks is None]


def assert_right(drive, results, ids=(1, 1, 1, 1), within=0.07):
    result = score(drive, reports_of(results))
    assert result.ids == list(ids)
    assert result.errors.max() < within


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize(("grey", "look"), [(2, "dark"), (90, "blank"), (253, "white")])
def test_a_blind_camera_is_a_fault_from_its_first_frame_and_plants_are_kept(grey, look, rate):
    drive = replace(DRIVE, rate=rate)
    first = round(4.5 * rate) + 1  # at 30 Hz, between two frames whose roots are measured
    results = follow(drive, frames_of(drive, during(first / rate, 5.5, cover=grey)))
    blind = [frame.time for frame, _ in results if frame.cover is not None]
    assert silent_times(results) == blind
    assert f"The picture is {look}" in results[first][1].faults[0].text
    before, after = (results[index][1].tracks.id for index in (first - 1, first + len(blind)))
    assert len(before) and set(before) <= set(after)
    assert_right(drive, results)


@pytest.mark.parametrize("start", np.arange(2.0, 3.7, 0.2))
def test_a_wide_rosette_keeps_one_id_wherever_a_blinding_fault_cuts_it(start):
    """Its halves point at places 12 cm apart, and the fault may hide every view of the whole."""
    halves = rosette((1.94, 0), (130, 170, 225), 0.24), rosette((2.06, 0), (-50, 10, 45), 0.24)
    drive = DRIVE.with_pasture(roots=[(2, 0)], given_leaves=np.vstack(halves), leaf_score=0.75)
    results = follow(drive, frames_of(drive, during(start, start + 1, cover=0)))
    assert_right(drive, results, ids=[1], within=0.13)


@pytest.mark.parametrize("drive", [DRIVE, FAST])
def test_a_repeated_picture_is_a_fault_and_makes_no_plants(drive):
    start = 2.1 / drive.route.speed
    results = follow(drive, frames_of(drive, during(start, np.inf, shown=start)))
    assert faults_in(results) == {"frozen picture"}
    assert silent_times(results)[0] < start + 0.15
    assert_right(drive, results, ids=(1, 1, 1, 1))


@pytest.mark.parametrize("drive", [DRIVE, FAST])
def test_stuck_odometry_is_a_fault_and_makes_no_plants(drive):
    start = 1.5 / drive.route.speed
    results = follow(drive, frames_of(drive, during(start, np.inf, pose=drive.odometry(start))))
    assert faults_in(results) == {"stuck odometry"}
    silent = silent_times(results)
    assert silent[0] < start + 0.45
    assert len(silent) == sum(drive.times >= silent[0])
    assert max(score(drive, reports_of(results)).ids) == 1


def test_plants_get_their_ids_back_once_odometry_works_again():
    drive = replace(DRIVE, route=out_and_back(3.5, 0.5))
    results = follow(drive, frames_of(drive, during(3.6, 4.6, pose=drive.odometry(3.6))))
    assert "stuck odometry" in faults_in(results)
    assert_right(drive, results)


@pytest.mark.parametrize("jitter", [0, 0.002])
def test_a_parked_robot_is_no_fault_even_if_its_pictures_are_identical(jitter):
    rng, parked = np.random.default_rng(0), DRIVE.odometry(3.0)

    def shaken(_):
        return level_pose(rng.normal(0, jitter, 3), 0) @ parked

    results = follow(DRIVE, frames_of(DRIVE, during(0, np.inf, shown=3.0, pose=shaken)))
    assert not faults_in(results)
    assert results[-1][1].tracks.id.tolist() == [0, 1]


@pytest.mark.parametrize("drive", [DRIVE, FAST])
@pytest.mark.parametrize(
    "jump", [{"x": 0.3}, {"x": -0.3}, {"y": 0.1}, {"turn": 0.1}, {"x": -40, "y": 7, "turn": 2}]
)
def test_plants_follow_a_jump_of_the_pose(drive, jump):
    results = follow(drive, frames_of(drive, jump_at(2 / drive.route.speed, **jump)))
    assert not faults_in(results)
    assert_right(drive, results)


def test_plants_follow_a_jump_while_the_camera_is_blind():
    frames = frames_of(DRIVE, during(5, 6, cover=0), jump_at(5.5, y=0.3))
    assert_right(DRIVE, follow(DRIVE, frames))


def test_a_jump_hidden_in_a_gap_drops_the_plants_with_a_fault():
    frames = [f for f in frames_of(DRIVE, jump_at(6, y=0.3)) if not 5.5 < f.time < 7]
    results = follow(DRIVE, frames)
    assert "pose lost" in faults_in(results)
    assert_right(DRIVE, results)


@pytest.mark.parametrize("with_odometry", [True, False])
def test_a_frame_that_gnss_corrects_every_second(with_odometry):
    rng = np.random.default_rng(0)
    jumps = [jump_at(time, *rng.normal(0, 0.15, 2), rng.normal(0, 0.02)) for time in range(1, 9)]
    odometry = during(0, np.inf, odometry=lambda frame: frame.pose if with_odometry else None)
    results = follow(DRIVE, frames_of(DRIVE, odometry, *jumps))
    assert not faults_in(results)
    assert_right(DRIVE, results)


def test_after_odometry_resets_new_plants_do_not_take_old_ids():
    """The second row has the first one's coordinates."""
    drive = replace(
        DRIVE, route=out_and_back(7, speed=1, bend=0), pasture=Pasture([(1.5, 0), (5.5, 0)])
    )
    results = follow(drive, frames_of(drive, jump_at(4, x=-4)))
    assert len({name for _, plants in reports_of(results) for name in plants}) == 2


@pytest.mark.parametrize("stamp", [0.0, START - 60, START + 3.5, START + 5, START + 3600])
def test_one_wrong_stamp_costs_one_frame(stamp):
    results = follow(DRIVE, frames_of(DRIVE, during(4, 4.1, stamp=stamp)))
    assert silent_times(results) == [4.0]
    assert faults_in(results) == {"stamp out of order"}
    assert_right(DRIVE, results)


def test_a_looping_bag_starts_afresh_with_new_ids():
    drive, localizer = replace(DRIVE, route=out_and_back(3)), Localizer()
    first, second = (follow(drive, localizers=[localizer]) for _ in range(2))
    assert "time jumped back" in faults_in(second)
    assert_right(drive, second)
    assert min(second[-1][1].tracks.id) > max(first[-1][1].tracks.id)


def camera_turned(pitch):
    return SimulatedCamera(tilt=90 - pitch).mount


@pytest.mark.parametrize(
    ("mount", "cause"),
    [
        (camera_turned(-90), "sign of the mount's pitch"),
        (camera_turned(np.pi / 2), "not radians"),
        (pose_from((0.6, 0, 0.77), quaternion_from(0, np.pi / 2, 0)), "body frame"),
        (level_pose((0, 0, -1.5), 0) @ DRIVE.camera.mount, "z, which points up"),
    ],
)
def test_a_camera_that_cannot_see_the_ground_is_told_why(mount, cause):
    for _, result in follow(DRIVE, frames_of(DRIVE, during(0, np.inf, mount=mount))[28:34]):
        (fault,) = result.faults
        assert result.tracks is None and fault.serious and cause in fault.text


def test_a_mount_that_is_turned_round_is_a_fault():
    backwards = DRIVE.camera.mount @ level_pose((0, 0, 0), np.pi)
    results = follow(DRIVE, frames_of(DRIVE, during(0, np.inf, mount=backwards)))
    assert faults_in(results) == {"picture and pose disagree"}
    assert not any(plants for _, plants in reports_of(results))


def test_depth_on_a_bumper_alone_moves_no_root():
    drive = SimulatedDrive()
    results = follow(drive, frames_of(drive, during(0, np.inf, bumper_only=True)))
    assert_right(drive, results)
    assert max(abs(result.tracks.position[:, 2]).max(initial=0) for _, result in results) < 0.001


def test_two_docks_15_cm_apart_are_two_plants():
    assert sum(plants_listed(gap=0.15, seed=seed, blade=0.19) == 2 for seed in range(20)) >= 18


def test_one_dock_is_one_plant():
    assert {plants_listed(gap=0, seed=seed, blade=0.19) for seed in range(20)} == {1}
