"""What the plant map lists, and what it tells its listeners."""

from dataclasses import replace

import numpy as np
import pytest

from rumex_perception.localization import LocalizerSettings
from rumex_perception.mapping import Confirmed, Ended, Merged
from rumex_perception.plants import find_plants
from rumex_training.synthesis.drive import (
    DRIVES,
    Pasture,
    Route,
    during,
    follow,
    frames_of,
    localizers_for,
    out_and_back,
    pause,
    reports_of,
    rosette,
    score,
    straight,
)

DRIVE = replace(DRIVES["no depth"], route=out_and_back(2.4))
ROOT = (1.5, 0.1)


def growing(*leaves, score=0.9, drive=DRIVE):
    return drive.with_pasture(roots=[ROOT], given_leaves=np.vstack(leaves), leaf_score=score)


def lists(drive, frames=None, plants=None, **settings):
    localizers = localizers_for(drive, LocalizerSettings(**settings))
    return [result.tracks for _, result in follow(drive, frames, localizers, plants)]


def test_three_leaves_on_one_side_are_listed_or_not_by_the_threshold_alone():
    drive = growing(rosette(ROOT, (0, 50, 100)), score=0.7)
    (probability,) = lists(drive)[-1].score
    assert 0.5 < probability < 0.7
    assert lists(drive, threshold=probability - 0.01)[-1].score == pytest.approx([probability])
    assert not len(lists(drive, threshold=probability + 0.01)[-1])


def test_more_leaves_and_surer_leaves_raise_the_probability():
    def probability(count, score):
        drive = growing(rosette(ROOT, 137 * np.arange(count)), score=score)
        return lists(drive, threshold=0)[-1].score.item()

    assert probability(1, 0.6) < probability(2, 0.6) < probability(2, 0.9) < 1
    assert probability(1, 0.55) < 0.5 < probability(1, 0.9)


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.8])
def test_no_listed_plant_scores_under_the_threshold(threshold):
    drive = DRIVES["no depth"]
    drive = drive.with_pasture(leaf_score=np.linspace(0.35, 1, len(drive.pasture.leaves)))
    scores = np.concatenate([each.score for each in lists(drive, threshold=threshold)])
    assert threshold < scores.min() < threshold + 0.2


@pytest.mark.parametrize(("gap", "leaves", "count"), [(0.2, 1, 1), (0.2, 5, 2), (0.5, 1, 2)])
def test_beside_a_rosette_it_takes_more_leaves_to_make_a_plant(gap, leaves, count):
    neighbour = rosette((ROOT[0], ROOT[1] - gap), 10 + 137 * np.arange(leaves))
    drive = growing(rosette(ROOT, 60 * np.arange(6), blade=0.18), neighbour)
    listed = lists(drive)[-1]
    assert len(listed) == count
    assert np.linalg.norm(listed.position[:, :2] - ROOT, axis=1).min() < 0.02


def test_a_rosette_whose_halves_are_never_seen_together_is_one_plant():
    drive = growing(rosette(ROOT, 60 * np.arange(6)))

    def half(frame):
        leaves = drive.leaves(frame.time)
        return find_plants(leaves[(leaves.direction[:, 0] > 0) == (round(10 * frame.time) % 2)])

    result = score(drive, reports_of(follow(drive, plants=half)))
    assert result.ids == [1] and result.errors[-1] < 0.01


def test_a_parked_robot_confirms_by_time():
    drive = replace(DRIVE, route=Route([pause(2)]), pasture=Pasture([(0.6, 0)]))
    for seconds in 0.5, 1.2:
        counts = [len(each) for each in lists(drive, confirm_time=seconds)]
        assert drive.times[counts.index(1)] == pytest.approx(seconds, abs=0.11)


def test_a_plant_at_the_edge_of_the_view_outlasts_a_long_stop():
    """The detector misses it there, as it would a plant whose leaves the edge truncates."""
    route = Route([straight(1.2), pause(20), straight(0.5)])
    drive = growing(rosette(ROOT, (0, 120, 240)), drive=replace(DRIVE, route=route))

    def plants(frame):
        return find_plants(drive.leaves(frame.time)) if frame.time < 2.2 else []

    counts = [len(each) for each in lists(drive, plants=plants)]
    assert set(counts[counts.index(1) :]) == {1}


def test_a_jittering_pose_adds_no_drift():
    drive = replace(DRIVE, route=Route([straight(2), pause(20)]), pasture=Pasture([ROOT]))
    shift = np.zeros((4, 4))
    shift[0, 3] = 0.004
    jitter = during(5, np.inf, pose=lambda frame: frame.pose + shift * (round(10 * frame.time) % 2))
    listed = lists(drive, frames_of(drive, jitter))
    assert listed[-1].covariance == pytest.approx(listed[60].covariance)


@pytest.mark.parametrize("tool_distance", [1.0, 2.0])
def test_a_plant_stays_listed_until_it_has_passed_the_tool(tool_distance):
    drive = replace(DRIVE, route=out_and_back(4, bend=0), pasture=Pasture([ROOT]))
    listed = lists(drive, tool_distance=tool_distance)
    last = max(time for time, each in zip(drive.times, listed, strict=True) if len(each))
    behind = (drive.pose(last) @ drive.camera.mount)[0, 3] - ROOT[0]
    assert tool_distance + 0.1 < behind < tool_distance + 0.3


def test_beyond_max_plants_the_farthest_go():
    drive = replace(DRIVE, route=out_and_back(2.6))
    every, few = lists(drive)[-1], lists(drive, max_plants=2)[-1]
    apart = np.linalg.norm(every.position - drive.pose(drive.times[-1])[:3, 3], axis=1)
    assert len(every) == 4 and set(few.id) == set(every.id[apart.argsort()[:2]])


def test_events_tell_each_pass_over_a_plant():
    drive, events = replace(DRIVE, route=out_and_back(4, 0), pasture=Pasture([ROOT])), []
    (localizer,) = localizers_for(drive)
    localizer.plant_map.subscribe(events.append)
    follow(drive, localizers=[localizer])
    localizer.plant_map.reset()

    assert list(map(type, events)) == [Confirmed, Ended, Merged, Confirmed, Ended]
    assert {getattr(event, "survivor", event.id) for event in events} == {events[0].id}
    for plant in events[1].plant, events[4].plant:
        robot = drive.pose(plant.last_seen - drive.start)
        assert plant.position[:2] == pytest.approx(ROOT, abs=0.01)
        assert robot[:2] @ (*plant.offset, 0, 1) == pytest.approx(ROOT, abs=0.01)
    assert events[1].plant.last_seen < events[4].plant.first_seen
