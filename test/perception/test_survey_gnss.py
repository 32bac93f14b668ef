"""Surveys with what real receivers do: other clocks, slopes, hopeful covariances, moved bases."""

import json
import logging
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from support.oracle import write_oracle_model
from support.survey import SIZE, run_survey, true_records

from rumex_perception.recordings.bag.robot_messages import FIX, IMU
from rumex_perception.recordings.bag.writer import header
from rumex_perception.recordings.drive import Trajectory
from rumex_perception.site import Site
from rumex_perception.survey.alignment import common_shift
from rumex_perception.survey.encounters import Encounter
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.merging import merge
from rumex_training.synthesis.drive import (
    Antenna,
    Bias,
    Drift,
    Route,
    SimulatedGnss,
    arc,
    passes,
    read_plants,
    records_of,
    reverse,
    scattered,
    score_survey,
    straight,
    survey_drive,
    write_records,
)
from rumex_training.synthesis.drive.scenarios import GNSS_CONDITIONS

DRIVE = survey_drive(3, 5, seed=3)
SLOW = replace(survey_drive(2, 4, seed=4), route=passes(2, 4, speed=0.6), rate=4)
ONE_PASS = survey_drive(1, 6, seed=5)
DURO = Antenna("sensors/gps_0/navsatfix", "duro", (0.45, -0.2, 1.3), in_tf=False)


@cache
def camera_records(drive):
    return [record for record in true_records(drive) if "width" in record.fields]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_oracle_model(tmp_path_factory.mktemp("oracle") / "model", SIZE)


@pytest.fixture
def surveyed(tmp_path, model, caplog):
    """Surveys the drive once for each receiver, a day apart, and gives the plants' rows."""

    def run(*receivers, drive=DRIVE, change=lambda record: record, **options):
        bags = []
        for day, gnss in enumerate(receivers):
            today = replace(drive, gnss=gnss, start=drive.start + day * 86400, seed=day + 7)
            frames = true_records(today) if day else camera_records(drive)
            records = [*records_of(today, []), *(r for r in frames if "width" in r.fields)]
            records = sorted(filter(None, map(change, records)), key=lambda each: each.seconds)
            bags.append(write_records(tmp_path / f"day{day}.mcap", records))
        with caplog.at_level(logging.INFO):
            run_survey(bags, tmp_path / "out", model, **options)
        return read_plants(tmp_path / "out")

    return run


def assert_mapped(plants, gnss, drive=DRIVE, within=0.1, stated=0.1):
    """Each dock is listed once, and the standard deviations are honest without being useless."""
    result = score_survey(replace(drive, gnss=gnss), plants)
    deviations = np.array([float(plant["deviation"]) for plant in plants])
    assert len(plants) == len(drive.pasture.places)
    assert within > 0.25 or (result.times == 1).all()
    assert result.errors.max() < within
    assert np.mean(result.errors < 2 * deviations) >= 0.9
    assert np.median(deviations) < stated


@pytest.mark.parametrize(
    ("drive", "latency", "stamp_error"),
    [
        (DRIVE, 0.2, 0.2),
        (SLOW, 0.35, 0.35),
        (DRIVE, 0.1, -0.3),
        (SLOW, 0.05, 18),
        (DRIVE, 0.2, -4e4),
    ],
)
def test_the_clock_s_offset_is_found(surveyed, caplog, drive, latency, stamp_error):
    gnss = SimulatedGnss(latency=latency, stamp_error=stamp_error)
    assert_mapped(surveyed(gnss, drive=drive), gnss, drive)
    assert f"s {'ahead of' if stamp_error > 0 else 'behind'} the robot's clock" in caplog.text


@pytest.mark.parametrize("offset", [-2.3, 18])
def test_an_offset_that_receive_times_do_not_show_is_found_by_the_motion(surveyed, offset):
    def converted(record):
        return record._replace(seconds=record.seconds + offset) if record.kind == FIX else record

    gnss = SimulatedGnss(stamp_error=offset)
    assert_mapped(surveyed(gnss, change=converted), gnss)


def test_a_short_circle_is_not_given_an_offset_by_chance(surveyed):
    drive = replace(ONE_PASS, route=Route([straight(3, 1.5), arc(3, 200, 1.5), reverse(3, 1.5)]))
    drive = drive.with_pasture(roots=[(1.5, 0.1), (2.5, -0.2)])
    gnss = SimulatedGnss(rate=1, antennas=(DURO,))
    assert_mapped(surveyed(gnss, drive=drive), gnss, drive, within=0.5, stated=0.6)


def test_fixes_without_stamps_go_by_their_receive_times(surveyed):
    def unstamped(record):
        fields = record.fields | {"header": header(0, "gps_0_link")}
        return record._replace(fields=fields) if record.kind == FIX else record

    assert_mapped(surveyed(DRIVE.gnss, change=unstamped), DRIVE.gnss)


@pytest.mark.parametrize(
    ("drive", "slope", "uphill", "imu"),
    [(ONE_PASS, 12, 90, "orientation"), (DRIVE, 17, 215, "acceleration"), (SLOW, 12, -70, "")],
)
def test_a_slope_is_corrected(surveyed, caplog, drive, slope, uphill, imu):
    gnss = SimulatedGnss(slope=slope, uphill=uphill, imu=imu)
    assert_mapped(surveyed(gnss, drive=drive), gnss, drive, stated=0.15)
    assert "no usable IMU" not in caplog.text


def test_an_orientation_in_another_convention_gives_way_to_the_accelerometer(surveyed):
    def upside_down(record):
        fields = record.fields | {"orientation": {"x": 1.0}}
        return record._replace(fields=fields) if record.kind == IMU else record

    gnss = SimulatedGnss(slope=12, uphill=-90, imu="orientation")
    assert_mapped(surveyed(gnss, drive=ONE_PASS, change=upside_down), gnss, ONE_PASS, stated=0.15)


def test_a_cross_slope_that_nothing_shows_is_in_the_standard_deviation(surveyed, caplog):
    gnss = SimulatedGnss(slope=12, uphill=90)
    assert_mapped(surveyed(gnss, drive=ONE_PASS), gnss, ONE_PASS, within=0.3, stated=0.2)
    assert "no usable IMU" in caplog.text


@pytest.mark.parametrize(
    ("bias", "within", "stated"),
    [
        (Bias((-0.4, 0, 0.3), 2, 9), 0.12, 0.3),
        (Bias((0.1, 0.39, -0.5), 3, 19), 0.5, 0.3),  # most fixes are off, and nothing tells which
        (Bias((0.2, -0.6, 0), 3, 19, stated=0.1), 0.15, 0.1),
    ],
)
def test_rtk_float_lists_no_plant_twice(surveyed, caplog, bias, within, stated):
    gnss = SimulatedGnss(biases=(bias,))
    assert_mapped(surveyed(gnss), gnss, within=within, stated=stated)
    assert "disagree with odometry by more than their covariance allows" in caplog.text


@pytest.mark.parametrize(
    ("gnss", "within", "stated"),
    [
        (GNSS_CONDITIONS["SBAS, made up as 0.1 m"], 2, 1.5),
        (GNSS_CONDITIONS["Wandering 0.3 m, stated as 0.02"], 1, 0.8),
        (SimulatedGnss(deviation=0.15, stated=0.01), 0.25, 0.3),
    ],
)
def test_a_hopeful_covariance_is_not_believed(surveyed, gnss, within, stated):
    assert_mapped(surveyed(gnss), gnss, within=within, stated=stated)


def test_a_common_plant_ties_two_passes_together():
    """By the last dock the tracks are 0.8 m apart, which no gate alone would bridge."""
    stamps, picture, encounters = np.arange(20.0), SimpleNamespace(quality=1), []
    for creep in 0, 0.04:
        position = np.outer(stamps, (1, creep))
        drive = PlacedDrive(None, Trajectory(stamps, position, 0 * stamps, np.ones(20)))
        seen = np.zeros(2), 0.04, 0.3, 5, 1.0, 3, picture, True, None
        encounters += [Encounter(drive, n, time, time, *seen) for n, time in enumerate(stamps)]
    assert [len(plant.encounters) for plant in merge(encounters, 0.03)] == [2] * 20


@pytest.mark.parametrize("shift", [(0.3, 0, 0), (-0.9, 1.1, 0.4)])
def test_a_base_that_moved_is_found_by_the_common_plants(surveyed, caplog, tmp_path, shift):
    plants = surveyed(SLOW.gnss, SimulatedGnss(biases=(Bias(shift),)), drive=SLOW)
    length = np.hypot(*shift[:2])
    assert_mapped(plants, SLOW.gnss, SLOW, stated=length)
    assert min(float(plant["deviation"]) for plant in plants) > length / 2, "either may be right"
    assert "was aligned with them" in (tmp_path / "out/survey.html").read_text()
    (ground,) = json.loads((tmp_path / "out/covered.geojson").read_text())["features"]
    beyond = SLOW.gnss.degrees([np.add((2, 0.4), shift[:2])])
    inside = shapely.contains_xy(shapely.geometry.shape(ground["geometry"]), beyond)
    assert inside[0] == (length < 1), "the ground covered moves with the drive"


def test_unrelated_plants_give_no_shift():
    for seed in range(20):
        one, other = (scattered(2, 10, 2 * seed + n) for n in (0, 1))
        assert common_shift(one, other)[1] == 0
    assert common_shift(one[::2], one + 0.7)[0] == pytest.approx([0.7, 0.7])


def test_an_antenna_without_tf_is_found_by_the_turns(surveyed, caplog):
    gnss = SimulatedGnss(antennas=(DURO,))
    assert_mapped(surveyed(gnss), gnss)
    assert "lacks the antenna's frame 'duro'" in caplog.text


def test_without_turns_an_unknown_antenna_is_in_the_standard_deviation(surveyed):
    gnss = SimulatedGnss(antennas=(DURO,))
    assert_mapped(surveyed(gnss, drive=ONE_PASS), gnss, ONE_PASS, within=0.7, stated=0.8)


@pytest.mark.parametrize("name", ["duro", "/a200_0000/sensors/gps_0/navsatfix"])
def test_the_site_file_gives_an_antenna(surveyed, caplog, name):
    gnss = SimulatedGnss(antennas=(DURO,), slope=10, imu="orientation")
    site = Site.model_validate({"antennas": {name: DURO.place}})
    assert_mapped(surveyed(gnss, drive=ONE_PASS, site=site), gnss, ONE_PASS, stated=0.15)
    assert "lacks the antenna" not in caplog.text


def test_all_receivers_on_the_robot_are_used_and_a_base_station_is_not(surveyed, caplog):
    def base_stands(record):
        if not record.topic.endswith("base/fix"):
            return record
        place = {"longitude": 12.151, "latitude": 55.911 + record.seconds % 1 * 1e-8}
        return record._replace(fields=record.fields | place)

    gq7 = [Antenna(f"gnss_{n}/llh_position", f"gnss_{n}", (0.5 - n / 2, 0, 0.6)) for n in (1, 2)]
    gnss = SimulatedGnss(antennas=(*gq7, Antenna("base/fix")))
    assert_mapped(surveyed(gnss, change=base_stands), gnss)
    assert f"of {2 * np.ceil(DRIVE.route.seconds * gnss.rate):.0f} fixes agree" in caplog.text


def test_several_conditions_at_once(surveyed):
    gnss = GNSS_CONDITIONS["Clock, slope, float and antennas at once"]
    gnss = replace(gnss, biases=(Bias((0.3, -0.27, 0.3), 9, 15),))
    next_day = replace(gnss, stamp_error=0.15, imu="", biases=(Bias((0, 0.3, 0)),))
    assert_mapped(surveyed(gnss, next_day), gnss, within=0.12, stated=0.4)


@pytest.mark.parametrize("drift", [Drift.of(0.03, noise=0.03), Drift(-0.02, 0.25, -0.01)])
def test_without_gnss_the_standard_deviation_is_honest(surveyed, drift):
    """One dock in each pass, so that it is plain which is which."""
    roots = np.array([(4, -0.2), (1.5, 0.8), (4, 1.8)])
    drive = replace(DRIVE, drift=drift).with_pasture(roots=roots)
    plants = surveyed(drive.gnss, drive=drive, gnss="none")
    found = np.array([[float(plant[name]) for name in ("x", "y", "deviation")] for plant in plants])
    errors = np.linalg.norm(found[:, :2] - roots, axis=1)
    assert (errors < 2 * found[:, 2]).all() and errors.max() > found[:, 2].max() / 5
