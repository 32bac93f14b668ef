"""True leaves through the real node, on a simulated drive at 0.5 m/s."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support.oracle import true_picture, write_oracle_model
from support.ros_detector import OPTICAL, header, play_drive, running, table
from visualization_msgs.msg import Marker

from rumex_training.synthesis.drive import (
    DRIVES,
    START,
    during,
    frames_of,
    jump_at,
    out_and_back,
    score,
)

SIZE = DRIVES["depth"].camera.size


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    # A busy machine may hand over depth well after its image.
    (folder / "patient.yaml").write_text("/**:\n  ros__parameters:\n    keypoints_wait: true\n")
    model = write_oracle_model(folder / "model", SIZE)
    with running(model=model, params_file=folder / "patient.yaml") as rig:
        rig.listen("plants", "keypoints", "markers", "ready")
        rig.connect_camera()
        rig.ids = set()
        yield rig


def play(rig, drive, *faults):
    for heard in rig.heard.values():
        del heard[:]
    frames, picture = frames_of(drive, *faults), partial(true_picture, drive)
    return play_drive(rig, drive, picture, lambda f: drive.depth_image(max(f.time, 0)), frames)


@pytest.mark.parametrize("name", ["tilted, no depth", "depth", "drift and stamp error"])
def test_roots_are_right_and_ids_last(rig, name):
    drive = DRIVES[name]
    reports = play(rig, drive)
    result = score(drive, reports)
    assert len(reports) == len(drive.times)
    assert result.ids == [1, 1, 1, 1]
    assert np.median(result.errors) < (0.03 if drive.drift.scale else 0.005)
    assert result.errors.max() < 0.07
    assert rig.heard["plants"][-1].header.frame_id == "odom"
    assert not reports[0][1] and not reports[-1][1], "none yet at the start, all passed at the end"

    ids = {name for _, plants in reports for name in plants}
    assert not ids & rig.ids, "an id from before time jumped back was used again"
    rig.ids |= ids

    time = 3.0  # with plants in view
    stamp = header(START + time + drive.stamp_error).stamp
    (cloud,) = (cloud for cloud in rig.heard["keypoints"] if cloud.header.stamp == stamp)
    points, truth = table(cloud), drive.keypoints(time)
    assert len(truth) > 4
    assert (cloud.height, cloud.header.frame_id) == (1, OPTICAL)
    found = np.stack([points[axis] for axis in "xyz"], axis=-1)
    assert drive.camera.project(found) == pytest.approx(drive.camera.project(truth), abs=0.05)
    if drive.camera.depth:
        assert np.median(np.linalg.norm(found - truth, axis=-1)[:, 4:]) < 0.005
        assert (points["depth_source"][:, 5] == 1).all()
    else:
        camera = drive.pose(time) @ drive.camera.mount
        assert found @ camera[2, :3] + camera[2, 3] == pytest.approx(0, abs=1e-4)
        assert (points["depth_source"] == 2).all()


def test_a_drive_with_one_fault_after_another(rig):
    drive = replace(DRIVES["depth"], route=out_and_back(4.5, 1))
    faults = [
        during(3, 3.1, stamp=0.0),
        during(3.5, 3.6, stamp=START + 3600),
        during(4.5, 5, cover=0),
        jump_at(5.5, y=0.3),
        during(6.5, 7, shown=6.4),
        during(9.5, 10.5, pose=lambda _: stuck),
    ]
    stuck = frames_of(drive, *faults[:-1])[95].pose
    reports = play(rig, drive, *faults)
    result = score(drive, reports)
    assert result.ids == [1, 1, 1, 1] and result.errors.max() < 0.07

    silent = set(range(len(drive.times))) - {round(10 * frame.time) for frame, _ in reports}
    assert {30, 35, *range(45, 50), *range(65, 70), *range(100, 105)} <= silent
    assert not silent & {*range(30), *range(50, 65), *range(72, 95), *range(108, 150)}
    for cause in "picture is dark", "same picture", "pose stands still":
        assert cause in rig.launch.output


def test_markers_show_the_plants_and_clear_the_last_ones(rig):
    ids = {name for _, plants in play(rig, DRIVES["depth"]) for name in plants}
    arrays = [array.markers for array in rig.heard["markers"]]
    assert any(len(markers) == 1 for markers in arrays), "empty frames clear the display"
    for clear, *shown in arrays:
        assert (clear.action, clear.ns) == (Marker.DELETEALL, "")
        assert len({(each.ns, each.id) for each in [clear, *shown]}) == 1 + len(shown)
        assert all(each.lifetime.sec and each.header.frame_id for each in shown)
    assert {str(each.id) for markers in arrays for each in markers if each.ns == "roots"} <= ids
    kinds = {each.ns for markers in arrays for each in markers}
    assert kinds == {"", "stems", "veins", "roots", "uncertainty", "ids"}
