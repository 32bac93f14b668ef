"""The Localizer on healthy drives, with more rosettes than the ROS tests can afford."""

from dataclasses import replace

import numpy as np
import pytest

from rumex_perception.plants import find_plants
from rumex_training.synthesis.drive import (
    DRIVES,
    Pasture,
    follow,
    out_and_back,
    reports_of,
    score,
)
from rumex_training.synthesis.drive.scenarios import manoeuvres
from rumex_training.synthesis.drive.scoring import COVERING

NO_DEPTH = DRIVES["no depth"]


def scored(drive, **options):
    results = follow(drive, **options)
    assert not [result.faults for _, result in results if result.faults]
    return score(drive, reports_of(results))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", DRIVES)
def test_each_plant_has_one_id_and_every_report_is_near_its_root(name, seed):
    drive = DRIVES[name].with_pasture(seed=seed)
    result = scored(drive)
    assert result.ids == [1, 1, 1, 1]
    assert np.median(result.errors) < (0.03 if drive.drift.scale else 0.01)
    assert result.errors.max() < 0.07


def test_the_95_percent_ellipse_holds_90_to_99_percent_of_reports_also_after_turns():
    overall, after_turning = [], []
    for drive in map(manoeuvres, range(24)):
        reports = reports_of(follow(drive))
        times = np.concatenate([[frame.time] * len(plants) for frame, plants in reports])
        covered = score(drive, reports).distances < COVERING
        overall += list(covered)
        after_turning += list(covered[times > drive.route.seconds - 4])
    assert len(after_turning) > 500
    assert 0.9 < np.mean(overall) < 0.99 and 0.9 < np.mean(after_turning) < 0.99


@pytest.mark.parametrize("sward", [0.0, 0.05, 0.15])
def test_depth_on_a_closed_sward_makes_no_root_worse(sward):
    drive = DRIVES["tilted"].with_pasture(sward_height=sward)
    with_depth, without = (
        score(drive, reports_of(follow(each))) for each in (drive, drive.with_cameras(depth=False))
    )
    assert with_depth.ids == [1, 1, 1, 1]
    assert with_depth.errors == pytest.approx(without.errors, abs=1e-6)


@pytest.mark.parametrize(("rate", "speed"), [(30, 1.0), (6, 1.0), (3, 0.5), (5, 0.1), (10, 0.2)])
def test_any_frame_rate_and_speed_will_do(rate, speed):
    drive = replace(NO_DEPTH, rate=rate, route=out_and_back(3, speed=speed))
    result = scored(drive)
    assert result.ids == [1, 1, 1, 1] and result.errors.max() < 0.07


@pytest.mark.parametrize("rate", [10, 30])
def test_a_plant_is_confirmed_after_the_same_distance_at_any_rate(rate):
    drive = replace(NO_DEPTH, rate=rate, route=out_and_back(1.5), pasture=Pasture([(1.5, 0)]))
    results = follow(drive)
    measured = next(frame.time for frame, result in results if result.associations)
    listed = next(frame.time for frame, result in results if len(result.tracks))
    assert 0.19 < listed - measured < 0.41


@pytest.mark.parametrize("sightings", [range(3), range(40, 43), range(0, 120, 40)])
def test_a_plant_seen_in_3_of_120_frames_is_never_listed(sightings):
    drive = replace(
        NO_DEPTH, rate=30, route=out_and_back(0.4, speed=0.1), pasture=Pasture([(0.8, 0)])
    )

    def plants(frame):
        return find_plants(drive.leaves(frame.time)) if round(30 * frame.time) in sightings else []

    assert scored(drive, plants=plants).ids == [0]


def test_a_listed_plant_that_stays_unseen_in_view_is_removed():
    drive = replace(NO_DEPTH, route=out_and_back(1.6), pasture=Pasture([(1.6, 0)]))

    def plants(frame):
        return find_plants(drive.leaves(frame.time)) if frame.time < 1.55 else []

    counts = [len(result.tracks) for _, result in follow(drive, plants=plants)]
    assert (max(counts), counts[-1]) == (1, 0)


def test_between_measured_frames_the_list_is_repeated_and_no_plants_are_asked_for():
    drive, asked = replace(NO_DEPTH, rate=30, route=out_and_back(1.5)), []

    def plants(frame):
        asked.append(frame.time)
        yield from find_plants(drive.leaves(frame.time))

    results = follow(drive, plants=plants)
    assert all(result.tracks is not None for _, result in results)
    assert np.diff(asked[-10:]) == pytest.approx([0.1] * 9)
