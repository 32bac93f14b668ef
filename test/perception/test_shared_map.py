"""Three cameras 0.9 m apart, with one plant map."""

from dataclasses import replace

import numpy as np
import pytest

from rumex_perception.poses import level_pose
from rumex_training.synthesis.drive import (
    DRIVES,
    Drift,
    Pasture,
    during,
    follow,
    frames_of,
    jump_at,
    localizers_for,
    out_and_back,
    reports_of,
    score,
)
from rumex_training.synthesis.drive.scenarios import three_cameras

# Under the left camera alone, under two, under the middle alone, under two, under the right alone.
ROOTS = [(x + 0.1 * n, y) for x in (1.5, 2.7) for n, y in enumerate((1.1, 0.45, 0, -0.45, -1.1))]
ONE = replace(
    DRIVES["no depth"],
    route=out_and_back(3.4, bend=0),
    pasture=Pasture(ROOTS),
    drift=Drift.of(0.01),
)
DRIVE = three_cameras(ONE)
LEFT = DRIVE.cameras[0]


def assert_right(drive, results, ids=(1,) * 10):
    result = score(drive, reports_of(results))
    assert result.ids == list(ids)
    assert result.errors.max() < 0.07


def silent_cameras(results):
    return {frame.camera.name for frame, result in results if result.tracks is None}


@pytest.mark.parametrize("stagger", [0, 0.001, 0.033])
def test_a_dock_under_two_cameras_has_one_id(stagger):
    drive = three_cameras(ONE, stagger)
    results = follow(drive)
    assert not silent_cameras(results)
    assert_right(drive, results)


@pytest.mark.parametrize("stagger", [0, 0.033])
@pytest.mark.parametrize("latency", [0, 0.25])
def test_a_jump_is_followed_once_even_if_one_camera_s_frames_come_late(stagger, latency):
    drive = three_cameras(ONE, stagger)
    frames = frames_of(drive, jump_at(2.05, y=0.3), jump_at(4.05, x=-7, turn=1))
    frames.sort(key=lambda frame: frame.time + latency * (frame.camera.name == "left"))
    results = follow(drive, frames)
    assert not silent_cameras(results)
    assert_right(drive, results)


@pytest.mark.parametrize("camera", [LEFT, DRIVE.cameras[2]], ids=["first", "last"])
@pytest.mark.parametrize(
    "fault",
    [
        {"cover": 0},
        {"shown": 0.5},
        {"shown": lambda frame: 0.5 + 1e-4 * frame.time},  # alive, with something on its lens
        {"mount": lambda frame: frame.mount @ level_pose((0, 0, 0), np.pi)},
        {"stamp": lambda frame: frame.stamp - 60},
    ],
    ids=["blind", "frozen", "still", "turned round", "clock set back"],
)
def test_a_camera_that_fails_takes_only_its_own_strip_out(camera, fault):
    results = follow(DRIVE, frames_of(DRIVE, during(0.5, np.inf, camera, **fault)))
    assert silent_cameras(results) == {camera.name}
    assert_right(DRIVE, results, [abs(y - camera.sideways) > 0.3 for _, y in ROOTS])
    assert len(results[-2][1].tracks) >= 4


def test_stuck_odometry_silences_every_camera_even_beside_a_blind_one():
    faults = during(3, np.inf, pose=DRIVE.odometry(3)), during(2, np.inf, LEFT, cover=0)
    results = follow(DRIVE, frames_of(DRIVE, *faults))
    assert all(result.tracks is None for frame, result in results if frame.time > 3.5)


def test_a_looping_bag_resets_the_map_once():
    localizers = localizers_for(DRIVE)
    first, second = (follow(DRIVE, localizers=localizers) for _ in range(2))
    faults = [fault.name for _, result in second for fault in result.faults]
    assert faults.count("time jumped back") == 1
    assert_right(DRIVE, second)
    assert min(second[-1][1].tracks.id) > max(first[-1][1].tracks.id)
