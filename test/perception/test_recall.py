"""A plant gets its id back on a later pass, and an id never moves to another plant."""

from dataclasses import replace

import numpy as np
import pytest

from rumex_perception.mapping import memory
from rumex_perception.plants import find_plants
from rumex_training.synthesis.drive import (
    DRIVES,
    Drift,
    Pasture,
    during,
    follow,
    frames_of,
    out_and_back,
    reports_of,
    rosette,
    score,
)
from rumex_training.synthesis.drive.scenarios import long_way_round


def scored(drive, frames=None):
    return score(drive, reports_of(follow(drive, frames)))


@pytest.mark.parametrize("spacing", [0.6, 3.0])
def test_reversing_and_a_return_pass_keep_the_ids(spacing):
    along = np.arange(1.6, 14, spacing)
    pasture = Pasture(np.column_stack([along, 0.25 * np.sin(7 * along)]))
    route, drift = out_and_back(15, 0, 15, speed=1, bend=0), Drift.of(0.03, creep=0.002)
    drive = replace(DRIVES["no depth"], route=route, pasture=pasture, drift=drift, rate=6)
    assert scored(drive).ids == [1] * len(along)


@pytest.mark.parametrize(("seed", "scatter"), [(0, 0.3), (2, 0.1), (3, 0)])
def test_a_row_that_drift_lays_over_a_remembered_one_gets_its_own_ids(seed, scatter):
    assert scored(*long_way_round(seed, beside=1.4, error=1.4, scatter=scatter)).ids == [1] * 58


def test_the_same_row_is_recognised_by_its_constellation_after_a_long_way_round():
    result = scored(*long_way_round(0, beside=0, error=0.5))
    assert result.errors.max() < 0.15
    assert result.ids[21:] == [1] * 8


def test_in_a_frame_that_gnss_corrects_even_a_lone_plant_is_recognised():
    drive, frames = long_way_round(0, beside=0, error=0.5, count=1)
    assert scored(drive, frames).ids == [2]
    corrected = during(0, np.inf, odometry=lambda f: f.pose, pose=lambda f: drive.pose(f.time))
    assert scored(drive, list(map(corrected, frames))).ids == [1]


def test_a_plant_takes_its_id_back_from_leaves_that_only_seemed_to_be_it():
    """On the second pass, a lone leaf 33 cm away shows first, and then is never seen again."""
    route = out_and_back(4.5, 0, bend=0)
    drive = replace(DRIVES["no depth"], route=route, pasture=Pasture([(2.0, 0)]))
    stray = drive.with_pasture(given_leaves=rosette((2.33, 0), [180], blade=0.22))

    def plants(frame):
        returning = frame.time > route.legs[0].seconds
        early = returning and drive.pose(frame.time)[0, 3] > 1.6
        return find_plants((stray if early else drive).leaves(frame.time))

    reports = reports_of(follow(drive, plants=plants))
    (first_id,) = reports[40][1]
    assert any(plants.get(first_id, [[0]])[0][0] > 2.2 for _, plants in reports)
    (last_id,) = next(plants for frame, plants in reports if frame.time > 16.2)
    assert last_id == first_id


def test_the_memory_is_bounded_and_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr(memory, "CAPACITY", 2)
    pasture = Pasture([(1.5, 0), (2.5, 0), (3.5, 0)])
    drive = replace(DRIVES["no depth"], route=out_and_back(6, 0, speed=1), pasture=pasture)
    assert scored(drive, frames_of(drive)).ids == [2, 1, 1]
