from types import SimpleNamespace

import numpy as np
import pytest

from rumex_perception.localization import LocalizerSettings, memory
from rumex_perception.localization.measurements import Measurements
from rumex_perception.localization.tracking import Tracker
from rumex_perception.poses import level_pose

CORNERS = np.array([[0.5, 0.6, 0], [-0.5, 0.6, 0], [-0.5, -0.6, 0], [0.5, -0.6, 0]])


class Robot:
    """Its camera is above the origin of its base frame. Its frames come at 10 Hz."""

    def __init__(self, **settings):
        self.tracker = Tracker(LocalizerSettings(**{"confirm_time": 0.2} | settings))
        self.seconds = 0.0

    def see(self, *roots, x=0.0, frames=1, deviation=0.02, foliage=0.03, spread=4, score=0.9):
        count, place = len(roots), np.array([x, 0, 0])
        position = np.array([(*root, 0) for root in roots], float).reshape(-1, 3)
        covariance = np.broadcast_to(deviation, count)[:, None, None] ** 2 * np.eye(3)
        score, reach, by_depth = np.full(count, score), np.full(count, 0.2), np.ones(count, bool)
        traits = (np.broadcast_to(trait, count) for trait in (foliage, spread))
        seen = Measurements(position, covariance, score, reach, *traits, np.arange(count), by_depth)
        for _ in range(frames):
            self.seconds += 0.1
            frame = SimpleNamespace(
                stamp=self.seconds,
                camera_position=np.add(place, (0, 0, 0.9)),
                fixed_from_base=level_pose(place, 0),
                footprint=CORNERS + place,
            )
            tracks = self.tracker.update(seen, frame).listed
        return tracks


def test_a_parked_robot_confirms_by_time_and_forgets_a_flicker():
    robot = Robot(confirm_time=0.5)
    assert not len(robot.see((0, 0), frames=3))
    robot.see(frames=20)
    assert not len(robot.see((0, 0), frames=4))
    assert len(robot.see((0, 0), frames=30)) == 1


def test_the_memory_is_bounded_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 3)
    robot = Robot(tool_distance=0)
    for x in range(6):
        robot.see((x, 0), x=x, frames=6)
    assert robot.tracker.remembered().id.tolist() == [2, 3, 4, 5]  # the last is still listed


def test_a_plant_is_kept_unseen_through_a_long_stop_until_the_tool_has_passed():
    robot = Robot(tool_distance=1.0)
    first = robot.see((0, 0), frames=3)
    waiting = robot.see(x=1.2, frames=300)
    assert waiting.id.tolist() == first.id.tolist()
    assert waiting.covariance[0, 0, 0] == pytest.approx(0.02**2 + (0.03 * 1.2) ** 2)
    assert not len(robot.see(x=1.3).id)


def test_a_plant_in_view_behind_the_tool_keeps_its_id():
    robot = Robot(tool_distance=0.0)
    assert robot.see((-0.4, 0), frames=20).id.tolist() == [0]


def test_staring_or_a_jittering_pose_adds_nothing_to_the_drift_of_a_metre():
    robot = Robot(stamp_error=0)
    robot.see((0, 0), frames=100)
    for frame in range(200):
        tracks = robot.see(x=1 + 0.004 * (frame % 2))
    assert tracks.covariance[0] == pytest.approx((0.02**2 + 0.03**2) * np.eye(3))


def test_speed_widens_the_covariance_along_the_way():
    robot = Robot(odometry_drift=0)
    for frame in range(-5, 5):
        tracks = robot.see(*[(0, 0)] * (frame >= 0), x=0.1 * frame)
    assert tracks.covariance[0].diagonal() == pytest.approx([0.02**2 + 0.03**2, 0.02**2, 0.02**2])


def test_a_vague_sighting_counts_for_little_and_starts_no_second_plant():
    robot = Robot()
    robot.see((0, 0), frames=5)
    tracks = robot.see((0.1, 0), (-0.15, 0), deviation=0.1, frames=5)
    assert tracks.position == pytest.approx(np.zeros((1, 3)), abs=0.005)


def test_tracks_that_come_together_keep_the_older_id():
    robot = Robot()
    robot.see((0, 0), frames=3)
    for gap in np.linspace(0.15, 0, 40):
        tracks = robot.see((0, 0), (gap, 0), frames=5)
    assert tracks.id.tolist() == [0]


def test_the_list_is_bounded_and_the_nearest_stay():
    robot = Robot(max_plants=4)
    robot.see(*[(0, y) for y in range(9, 0, -1)], frames=3)
    assert sorted(robot.see().position[:, 1]) == pytest.approx([1, 2, 3, 4])
    assert not len(robot.see(x=-11, frames=5).id)


def test_ids_are_not_used_again_after_a_reset():
    robot = Robot()
    before = robot.see((0, 0), frames=3).id
    robot.tracker.reset()
    assert not len(robot.see().id)
    assert robot.see((0, 0), frames=3).id > before


def test_a_vague_track_hides_no_clear_plant_beside_it():
    robot = Robot()
    robot.see((0, 0), deviation=0.15, frames=3)
    tracks = robot.see((0, 0), (0.25, 0), deviation=np.array([0.15, 0.02]), frames=5)
    assert tracks.position[:, 0] == pytest.approx([0, 0.25])


@pytest.mark.parametrize(("gap", "spread", "count"), [(0.2, 0, 1), (0.2, 3, 2), (0.45, 0, 2)])
def test_leaves_beside_a_rosette_are_a_plant_only_if_they_surround_a_root(gap, spread, count):
    tracks = Robot().see((gap, 0), (0, 0), foliage=[0.01, 0.03], spread=[spread, 1], frames=5)
    assert len(tracks) == count and tracks.position[-1, 0] == 0


def test_a_rosette_takes_over_the_id_of_its_stray_leaf_that_came_into_view_first():
    robot = Robot()
    first = robot.see((0.2, 0), foliage=0.01, spread=0, frames=5)
    tracks = robot.see((0.2, 0), (0, 0), foliage=[0.01, 0.03], spread=[0, 1], frames=30)
    assert tracks.id.tolist() == first.id.tolist() and tracks.position[0, 0] == 0


@pytest.mark.parametrize(("joined", "count"), [(False, 2), (True, 1)])
def test_half_a_rosette_is_a_plant_only_if_it_stands_apart_in_every_frame(joined, count):
    robot = Robot()
    for _ in range(8):
        if joined:
            robot.see((0, 0))
        tracks = robot.see((0, 0), (0.2, 0), foliage=[0.03, 0.02], spread=[4, 2.2], frames=2)
    assert len(tracks) == count


def test_a_neighbours_stray_leaf_costs_a_plant_no_id_on_a_later_pass():
    robot, both = Robot(), {"foliage": [0.03, 0.02], "spread": 1}
    first = robot.see((0, 0), (0.4, 0), frames=5, **both)
    robot.see(x=-3, frames=5)
    robot.see((0, 0), (0.22, 0), foliage=[0.03, 0.01], spread=[1, 0], deviation=0.04, frames=5)
    again = robot.see((0, 0), (0.4, 0), frames=30, **both)
    assert sorted(again.id) == sorted(first.id) == sorted(robot.tracker.remembered().id)


@pytest.mark.parametrize(("spread", "score", "count"), [(0, 0.6, 0), (0, 0.9, 1), (2, 0.6, 1)])
def test_a_lone_leaf_is_a_plant_only_if_it_is_clear(spread, score, count):
    assert len(Robot().see((0, 0), frames=10, spread=spread, score=score)) == count


def test_the_hypothesis_with_the_poorer_record_must_fit_closely():
    known = memory.PlantMemory(np.dtype([("id", int), ("position", float, 3)]))
    loosely_by_the_first, closely = np.array([[5.0, 90]]), np.array([[0.5, 90]])
    assert known.recognise(loosely_by_the_first, 11) == 0
    for _ in range(4):
        assert known.recognise(np.array([[90, 90], [90, 1.0]]), 11) == 1
    assert known.recognise(loosely_by_the_first, 11) is None
    assert known.recognise(closely, 11) == 0
