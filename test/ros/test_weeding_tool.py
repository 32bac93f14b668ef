"""The example tool: its rules one by one, then with the starter and the real node on real docks."""

from dataclasses import replace

import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage
from support.ros_detector import running
from support.strikes import TOOL, example, hits, strike_through_ros

from rumex_perception.inference.model import STARTER
from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive import (
    Drift,
    FieldPhotos,
    during,
    frames_of,
    jump_at,
    out_and_back,
    row_of_docks,
    score,
)


def approach(planner, xs, name="7", y=0.1, deviation=0.05, ready=True, place=(5, 5)):
    """Lists come at 10 Hz. Returns each decision's reason, and the x of the list before it."""
    decisions = []
    for x in xs:
        stamp = max(planner.stamp, 0) + 0.1
        root = example.Root(np.array([x, y]), np.array(place), deviation)
        given_up = planner.observe(stamp, {name: root})
        later = [d for tick in np.arange(5) / 50 for d in planner.decide(stamp + tick, ready)]
        decisions += [(decision.skipped, round(x, 2)) for decision in given_up + later]
    return decisions


FORWARD = np.arange(0.02, -1, -0.05)


def test_the_order_comes_one_lead_time_before_the_root_and_only_once():
    planner = example.Planner(TOOL)
    assert approach(planner, FORWARD) == [("", -0.58)]
    assert approach(planner, FORWARD[-2::-1]) == []
    assert approach(planner, FORWARD) == [("struck before", -0.58)]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"ready": False}, "not ready"),
        ({"y": -0.6}, "out of reach"),
        ({"deviation": 0.2}, "uncertain by 200 mm"),
        ({"xs": [-0.9, -0.95]}, "already past"),
    ],
)
def test_a_skip_has_its_reason_and_the_next_pass_strikes(changes, reason):
    planner = example.Planner(TOOL)
    ((skipped, _),) = approach(planner, **{"xs": FORWARD} | changes)
    assert reason in skipped
    approach(planner, FORWARD[-2::-1])
    assert approach(planner, FORWARD) == [("", -0.58)]


def test_an_old_list_is_not_acted_on():
    planner = example.Planner(TOOL)
    approach(planner, FORWARD[:5])
    assert ["old" in d.skipped for d in planner.decide(planner.stamp + 0.9, ready=True)] == [True]


def test_after_a_restart_ids_mean_nothing_but_places_do():
    planner = example.Planner(TOOL)
    approach(planner, FORWARD)
    planner.forget_ids()
    assert approach(planner, FORWARD, name="0")[0][0] == "struck before"
    assert approach(planner, FORWARD, place=(9, 9))[0][0] == ""


def test_a_strike_is_found_from_every_side_and_follows_its_plant():
    strikes, random = example.Strikes(0.1), np.random.default_rng(0)
    places = random.uniform(-1, 1, (100, 2))
    for positions in random.uniform(-1, 1, (100, 2)), places:
        for name, place in enumerate(positions):
            strikes.put(str(name), place)
    probes = random.uniform(-1, 1, (500, 2))
    near = np.linalg.norm(probes[:, None] - places, axis=2).min(axis=1) < 0.1
    assert [strikes.any_near(probe) for probe in probes] == near.tolist()


def test_the_starter_and_the_tool_strike_real_docks_once(ros, shared):
    photos = FieldPhotos(read_labelled(shared / "data/field"), shared / "data/cutouts/backgrounds")
    drive = row_of_docks(photos, count=4).with_cameras(size=(640, 360))
    route = out_and_back(drive.route.legs[0].distance, 0.8, 3, speed=0.7, bend=1e-6)
    drive = replace(drive, route=route, drift=Drift.of(0.03), stamp_error=0.03)
    frames = frames_of(drive, jump_at(3.2, y=0.3), during(8, 8.5, cover=2))
    with running(model=STARTER) as rig:
        rig.listen("plants", "markers")
        rig.connect_camera(CompressedImage)  # large raw frames would need the DDS profile
        reports, places = strike_through_ros(rig, drive, frames)
    hit, result = hits(drive, places), score(drive, reports)
    assert hit.once >= 3 and not hit.twice and hit.errors.max() < 0.2
    # Were the covariances right, this median would be 1.39.
    assert result.covered > 0.75 and 0.4 < np.median(result.distances) < 3
