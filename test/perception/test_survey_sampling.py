"""The random frames in which a user measures a survey."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from support.oracle import write_oracle_model
from support.survey import SHORT, SIZE, page_content, pixels_of_roots, run_survey, write_true_bag

from rumex_perception.survey import sampling
from rumex_training.synthesis.drive import survey_drive, without
from rumex_training.synthesis.drive.route import Route, pause, straight


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_oracle_model(tmp_path_factory.mktemp("oracle") / "model", SIZE)


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_true_bag(SHORT, tmp_path_factory.mktemp("bag") / "a.mcap")


def test_frames_of_overlapping_passes_are_apart_and_on_covered_ground(bag, model, tmp_path):
    survey = run_survey(bag, tmp_path / "out", model)
    outlines = [frame.outline for frame in survey.frames]
    assert len(outlines) >= 4
    assert not any(one.intersects(other) for one, other in combinations(outlines, 2))
    assert all((each & survey.covered).area > 0.9 * each.area for each in outlines)
    stamps = [frame.stamp for frame in survey.frames]
    assert stamps == [frame.stamp for frame in run_survey(bag, tmp_path / "b", model).frames]
    assert stamps != sorted(stamps)


def test_the_sample_is_even_over_distance_and_capped(model, tmp_path, monkeypatch):
    """The first 2 m take more than half of the time."""
    monkeypatch.setattr(sampling, "MOST_FRAMES", 10)
    monkeypatch.setattr(sampling, "_RESERVOIR", 12)
    route = Route([straight(2, 0.25), pause(8), straight(14, 1)])
    bag = write_true_bag(replace(survey_drive(1, 3), route=route), tmp_path / "a.mcap")
    survey = run_survey(bag, tmp_path / "out", model)
    track = survey.drives[0].trajectory
    driven = track.interpolate(track.distance, [frame.stamp for frame in survey.frames])
    assert len(driven) == len(list(tmp_path.glob("out/review-data/frame-*"))) == 10
    assert (driven < 2).sum() <= 3 and (driven > 11).any()


def test_the_frames_bytes_are_capped(bag, model, tmp_path, monkeypatch):
    whole = run_survey(bag, tmp_path / "whole", model).frames
    monkeypatch.setattr(sampling, "MOST_BYTES", 20_000)
    capped = run_survey(bag, tmp_path / "capped", model).frames
    assert 0 < len(capped) < len(whole)
    assert [each.stamp for each in capped] == [each.stamp for each in whole[: len(capped)]]


@pytest.mark.parametrize(("tilt", "changes"), [(0, ()), (30, ()), (0, (without("fix"),))])
def test_rings_lie_on_the_roots(model, tmp_path, tilt, changes):
    drive = SHORT.with_cameras(tilt=tilt)
    survey = run_survey(write_true_bag(drive, tmp_path / "a.mcap", *changes), tmp_path / "o", model)
    ringed = 0
    for frame, shown in zip(survey.frames, page_content(tmp_path / "o")["frames"], strict=True):
        roots = pixels_of_roots(drive, frame.stamp)
        for ring in (each for each in shown["plants"] if each["inside"]):
            assert np.linalg.norm(roots - np.multiply(ring["at"], SIZE), axis=1).min() < 10
            ringed += 1
    assert ringed >= 2
