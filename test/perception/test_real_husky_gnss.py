"""A real Husky's wheels and SBAS fixes, which have no truth but each other."""

from dataclasses import replace

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from rumex_perception.imaging.headers import seconds_of
from rumex_perception.poses import level_pose, pose_from
from rumex_perception.recordings.drive import Odometry
from rumex_perception.recordings.drive.receivers import Receiver
from rumex_perception.survey.gnss.clock import offset_by_motion
from rumex_perception.survey.gnss.fixes import Fixes
from rumex_perception.survey.gnss.georeference import georeference
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.reckoning import dead_reckoned


@pytest.fixture(scope="module")
def drive(shared):
    receiver, stamps, poses = Receiver(), [], []
    with AnyReader([shared / "data/bags/husky_gnss/drive.bag"]) as bag:
        wanted = [each for each in bag.connections if not each.msgtype.endswith("Imu")]
        for connection, time, raw in bag.messages(wanted):
            message = bag.deserialize(raw, connection.msgtype)
            if connection.topic == "/fix":
                receiver.add(message, time / 1e9)
                continue
            at, turn = message.pose.pose.position, message.pose.pose.orientation
            stamps.append(seconds_of(message.header))
            poses.append(pose_from((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)))
    _, fix_stamps, degrees, _, deviation = receiver.fixes
    position = LocalMap.around(degrees).from_degrees(degrees)
    fixes = Fixes(fix_stamps, position, deviation, level_pose(0, 0 * fix_stamps), 0.5)
    return Odometry.of(np.array(stamps), np.array(poses), 0.03), fixes


def placed(odometry, fixes):
    return georeference(odometry, [fixes], 0.03)


@pytest.mark.parametrize("stated", [0.08, 0.02])
def test_a_hopeful_covariance_is_scaled_by_the_residuals(drive, stated):
    odometry, fixes = drive
    honest = placed(odometry, fixes).trajectory
    hopeful = placed(odometry, replace(fixes, deviation=stated * fixes.deviation))
    track, (fit,) = hopeful.trajectory, hopeful.receivers
    apart = np.linalg.norm(track.position - honest.position, axis=1)
    assert np.mean(apart < 2 * track.deviation) > 0.9
    assert 0.5 < np.median(track.deviation) < 3 and np.isfinite(fit.deviation).mean() > 0.9


def test_the_motion_shows_a_clock_s_offset(drive):
    odometry, fixes = drive
    offset = offset_by_motion(replace(fixes, stamps=fixes.stamps + 18), odometry)
    assert offset == pytest.approx(-18, abs=1)


def test_dead_reckoning_states_its_error(drive):
    odometry, fixes = drive
    truth, (reckoned,) = placed(odometry, fixes).trajectory, dead_reckoned([odometry], 0.03)
    true_path, path = ((t.position - t.position[0]) @ (1, 1j) for t in (truth, reckoned))
    errors = np.abs(true_path * np.exp(1j * (odometry.heading[0] - truth.heading[0])) - path)
    assert np.mean(errors < 2 * reckoned.deviation + 0.01) > 0.9
