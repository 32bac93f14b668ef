"""The drive simulator, against figures that are worked out by hand."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rumex_perception.poses import heading_of, transform_points
from rumex_training.synthesis.drive import (
    BASE_HEIGHT,
    Drift,
    Pasture,
    Route,
    SimulatedCamera,
    SimulatedDrive,
    arc,
    during,
    follow,
    frames_of,
    out_and_back,
    pause,
    records_of,
    reports_of,
    reverse,
    rosette,
    score,
    spin,
    straight,
)

LEFT = SimulatedCamera("left", sideways=0.9, depth=False)
RIGHT = SimulatedCamera("right", sideways=-0.9, tilt=10, height=0.8, delay=0.05)
TWO = SimulatedDrive(out_and_back(2), Pasture([(1.5, 0.9), (1.5, -0.9)]), [LEFT, RIGHT])


def end_of(legs, **errors):
    route = Route([pause(1), *legs, pause(1)])
    pose = SimulatedDrive(route, drift=Drift(**errors)).odometry(route.seconds)
    return *pose[:2, 3], heading_of(pose)


@pytest.mark.parametrize(
    ("legs", "errors", "end"),
    [
        ([straight(3), arc(1, 180)] * 2, {}, (0, 0, 0)),
        ([straight(2), pause(1), spin(-90), pause(1), reverse(1)], {}, (2, 1, -np.pi / 2)),
        ([straight(2)], {"scale": -0.1}, (1.8, 0, 0)),
        ([spin(90)], {"turn_scale": 0.1}, (0, 0, 0.55 * np.pi)),
        ([straight(np.pi)], {"curvature": -0.5}, (2, -2, -np.pi / 2)),
        ([straight(2), reverse(2)], {"creep": -0.01}, (0, -0.04, 0)),
    ],
)
def test_a_route_ends_where_its_legs_and_errors_lead(legs, errors, end):
    assert end_of(legs, **errors) == pytest.approx(end, abs=0.004)  # ramps round the corners


def test_each_camera_sees_its_own_strip_and_has_its_own_faults():
    results = follow(TWO, frames_of(TWO, during(0, np.inf, RIGHT, cover=0)))
    assert [frame.time for frame, _ in results[:3]] == pytest.approx([0, 0.05, 0.1])
    assert {frame.camera.name for frame, result in results if result.faults} == {"right"}
    assert score(TWO, reports_of(results)).ids == [1, 0]
    healthy = score(TWO, reports_of(follow(TWO)))
    assert healthy.ids == [1, 1] and healthy.errors.max() < 0.03


def test_a_bag_holds_every_camera():
    static, *records = records_of(replace(TWO, route=out_and_back(0.2)))
    framed = {r.topic: r.fields["header"]["frame_id"] for r in records if "width" in r.fields}
    assert framed == {
        f"/a200_0000/{topic}": f"{name}_color_optical_frame"
        for name in ("left", "right")
        for topic in (f"sensors/{name}/color/camera_info", f"rumex_record/{name}/image")
    }
    assert set(framed.values()) < {link["child_frame_id"] for link in static.fields["transforms"]}
    assert (np.diff([record.seconds for record in records]) >= 0).all()


def test_cameras_need_names_of_their_own():
    with pytest.raises(ValueError, match="name of its own"):
        SimulatedDrive(cameras=[LEFT, LEFT])


def test_no_ray_reaches_the_ground_through_a_closed_sward():
    drive = SimulatedDrive().with_pasture(sward_height=0.15)
    depth = drive.depth_image(3).astype(int)
    assert len(drive.leaves(3)) and depth[depth > 0] == pytest.approx(750, abs=20)


def test_given_leaves_are_seen_with_their_scores():
    leaves = rosette((0.7, 0), degrees=(0, 50, 100), blade=0.1)
    pasture = Pasture([(0.7, 0)], given_leaves=leaves, leaf_score=np.array([0.5, 0.6, 0.7]))
    drive = SimulatedDrive(Route([pause(1)]), pasture)
    assert drive.leaves(0).score.tolist() == [0.5, 0.6, 0.7]
    tip = transform_points(drive.camera.mount, drive.keypoints(0)[0, -1])
    assert tip == pytest.approx((0.84, 0, 0.035 - BASE_HEIGHT))


def test_it_imports_without_torch():
    code = "import sys, rumex_training.synthesis.drive; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
