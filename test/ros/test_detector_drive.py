"""True leaves through the real node, on a simulated drive at 0.5 m/s."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from support.drive import DRIVES, START
from support.oracle import picture_of, write_oracle_model
from support.ros_detector import OPTICAL, header, play_drive, running, table
from support.ros_launch import Process
from visualization_msgs.msg import Marker

SIZE = DRIVES["depth"].size
EXAMPLE = Path(__file__).parents[2] / "examples" / "weeding_tool.py"


@pytest.fixture(scope="module")
def rig(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    # A busy machine may hand over depth well after its image.
    (folder / "patient.yaml").write_text("/**:\n  ros__parameters:\n    keypoints_wait: true\n")
    model = write_oracle_model(folder / "model", SIZE)
    with running(model=model, params_file=folder / "patient.yaml") as rig:
        rig.listen("plants", "keypoints")
        rig.connect_camera()
        rig.ids = set()
        yield rig


def play(rig, drive):
    del rig.heard["keypoints"][:]
    return play_drive(rig, drive, lambda t: picture_of(drive.leaves(t), SIZE), drive.depth_image)


@pytest.mark.parametrize("name", sorted(DRIVES, key=lambda name: DRIVES[name].depth))
def test_roots_are_right_and_ids_last(rig, name):
    drive = DRIVES[name]
    reports = play(rig, drive)
    score = drive.score(reports)
    assert (score.ids, score.strays) == ([1, 1, 1, 1], 0)
    assert score.covered >= 0.95
    assert max(score.errors) < (0.05 if drive.drift else 0.010)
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
    assert drive.project(found) == pytest.approx(drive.project(truth), abs=0.05)
    if drive.depth:
        assert np.median(np.linalg.norm(found - truth, axis=-1)[:, 4:]) < 0.005
        assert (points["depth_source"][:, 5] == 1).all()
    else:
        camera = drive.camera(time)
        assert found @ camera[2, :3] + camera[2, 3] == pytest.approx(0, abs=1e-4)
        assert (points["depth_source"] == 2).all()


def test_the_example_tool_strikes_each_plant_once_and_markers_show_them(rig):
    rig.listen("markers")
    names = "-r", f"__ns:=/{rig.namespace}", "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"
    with Process(sys.executable, EXAMPLE, "--ros-args", *names) as tool:
        rig.until(lambda: rig.tf.get_subscription_count() == 2)
        rig.until(
            lambda: rig.node.count_subscribers(f"/{rig.namespace}/rumex_detector/plants") == 2
        )
        reports = play(rig, DRIVES["depth"])
        rig.until(lambda: tool.output.count("Strike") >= 4)
    ids = {name for _, plants in reports for name in plants}
    assert sorted(re.findall(r"Strike plant (\d+)", tool.output)) == sorted(ids)

    arrays = [array.markers for array in rig.heard["markers"]]
    assert any(len(markers) == 1 for markers in arrays), "empty frames clear the display"
    for clear, *shown in arrays:
        assert clear.action == Marker.DELETEALL
        assert len({(each.ns, each.id) for each in [clear, *shown]}) == 1 + len(shown)
        assert all(each.lifetime.sec and each.header.frame_id for each in shown)
    assert {str(each.id) for markers in arrays for each in markers if each.ns == "roots"} <= ids
    kinds = {each.ns for markers in arrays for each in markers}
    assert kinds == {"clear", "stems", "veins", "roots", "uncertainty", "ids"}
