"""Measuring a field in survey.html, by touch on a phone."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import binomtest
from support.browser import DOCK, color_at, on_screen, saved
from support.oracle import picture_of, write_oracle_model
from support.survey import SIZE, only, pixels_of_roots, run_survey

from rumex_perception.survey.review import read_marks, review_pictures
from rumex_training.synthesis.drive import (
    read_plants,
    records_of,
    score_survey,
    survey_drive,
    write_records,
)

ROOTS = [(1.0 + 0.4 * row, 0.25 * (-1) ** row) for row in range(9)]
DRIVE = survey_drive(1, 4.5).with_pasture(roots=ROOTS)
MISSED, WEEDS = (2, 5), (3, 6)  # rows of the roots
RED = (255, 0, 0)


@pytest.fixture
def device():
    return {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The model misses two docks, which have a red square of 10 px on the root."""
    folder = tmp_path_factory.mktemp("made")
    found = only(DRIVE, [row for row in range(len(ROOTS)) if row not in MISSED])

    def picture(frame):
        image = DRIVE.picture(frame.time)
        for x, y in pixels_of_roots(DRIVE, DRIVE.start + frame.time)[[*MISSED]].astype(int):
            image[max(y - 5, 0) : max(y + 5, 0), max(x - 5, 0) : max(x + 5, 0)] = RED
        return picture_of(found.leaves(frame.time), image)

    bag = write_records(folder / "a.mcap", records_of(DRIVE, picture=picture))
    model = write_oracle_model(folder / "model", SIZE)
    survey = run_survey(bag, folder / "survey", model)
    return SimpleNamespace(bag=bag, model=model, survey=survey, folder=folder / "survey")


def measuring(page):
    page.get_by_role("button", name="Measure the field").tap()
    expect(page.locator("#frame img")).to_be_visible()
    return page


def roots_in(frame):
    """The true roots that a frame shows, in fractions of it, by their row."""
    places = pixels_of_roots(DRIVE, frame.stamp) / SIZE
    return {row: at for row, at in enumerate(places) if ((at > 0) & (at < 1)).all()}


def tap(page, at):
    box = page.locator("#frame").bounding_box()
    page.locator("#frame").tap(position={"x": at[0] * box["width"], "y": at[1] * box["height"]})


def check_all(page, survey, tapped):
    """Taps these roots wherever they show, and returns the rows of all the roots that showed."""
    rows = []
    for number, frame in enumerate(survey.frames, 1):
        expect(page.locator("#frame img")).to_have_attribute("alt", f"Frame {number}")
        for row, at in roots_in(frame).items():
            rows.append(row)
            if row in tapped:
                tap(page, at)
        page.locator("#checked").tap()
    return rows


def sentence_for(rows):
    missed, weeds = (sum(row in kind for row in rows) for kind in (MISSED, WEEDS))
    found = len(rows) - missed - weeds
    assert min(found, missed, weeds) > 0
    low, high = binomtest(found, found + missed).proportion_ci(method="wilson")
    return (
        f"Finds {100 * found // (found + missed)}% of docks ({100 * low:.0f} to {100 * high:.0f}), "
        f"and {10 * found // (found + weeds)} in 10 of its plants are dock."
    )


def test_missed_docks_give_the_figures_and_join_the_next_survey(open_page, made, tmp_path):
    page = measuring(open_page(made.folder))
    rows = check_all(page, made.survey, MISSED + WEEDS)
    missed = sorted(set(MISSED) & set(rows))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.reload()
    expect(measuring(page).locator("#sentence")).to_have_text(sentence_for(rows))
    count = page.inner_text("#count")

    review = saved(page, tmp_path / "review.jsonl")
    expect(page.locator("#status")).not_to_contain_text("not saved")
    docks = [mark for mark in read_marks([review]) if mark.verdict == "dock"]
    assert len(docks) == len(review_pictures([review]).dock) == len(missed)
    for mark in docks:
        image, _, root, frame_size = mark.example()
        red = np.argwhere((image[..., 0] > 180) & (image[..., 1] < 80))[:, ::-1]
        assert frame_size == SIZE and len(red) == pytest.approx(100, abs=30), "the camera's scale"
        assert red.mean(axis=0) == pytest.approx(root, abs=3)
    places = [dict(zip(("longitude", "latitude"), m.degrees, strict=True)) for m in docks]
    assert score_survey(DRIVE, places).errors.max() < 0.05

    again = run_survey(made.bag, tmp_path / "again", made.model, reviews=[review])
    plants = read_plants(tmp_path / "again")
    result = score_survey(DRIVE, [plant for plant in plants if plant["review"] == "dock"])
    assert sorted(result.nearest) == missed and result.errors.max() < 0.05
    assert str(len(plants)) == count

    page = measuring(open_page(tmp_path / "again"))  # where the marks must not flatter the model
    rows = check_all(page, again, tapped=())
    expect(page.locator("#sentence")).to_have_text(sentence_for(rows))


def test_a_tap_shows_at_once_counts_once_checked_and_can_be_taken_back(open_page, made):
    page, other_tab = measuring(open_page(made.folder)), measuring(open_page(made.folder))
    page.bring_to_front()
    before, bare = int(page.inner_text("#count")), (0.5, 0.5)
    tap(page, bare)
    expect(page.locator("#frame .missed")).to_have_count(1)
    expect(page.locator("#checked")).to_have_text("1 missed, next")
    expect(page.locator("#sentence")).to_contain_text("Check some frames")
    for each in page, other_tab:
        expect(each.locator("#count")).to_have_text(str(before + 1))
    page.evaluate("scrollTo(0, 0)")
    x, y = made.survey.frames[0].outline.centroid.coords[0]
    assert color_at(page, on_screen(page, {"x": x, "y": y})) == DOCK

    page.locator("#checked").tap()
    expect(page.locator("#evidence")).to_contain_text("1 missed")
    page.get_by_role("button", name="Back").tap()
    expect(page.locator("#frame .missed")).to_have_count(1)
    tap(page, bare)
    expect(page.locator("#evidence")).to_contain_text("0 missed")
    expect(page.locator("#count")).to_have_text(str(before))


def test_marks_outside_the_checked_frames_change_no_figure(open_page, made):
    page = measuring(open_page(made.folder))
    page.locator("#checked").tap()
    inside = roots_in(made.survey.frames[0]).keys() - set(MISSED)
    evidence = f"In 1 checked frame: {len(inside)} found, 0 missed, 0 not dock."
    expect(page.locator("#evidence")).to_contain_text(evidence)
    page.get_by_role("button", name="Plants").tap()
    plants = read_plants(made.folder)
    for plant, row in zip(plants, score_survey(DRIVE, plants).nearest, strict=True):
        if row not in inside:
            page.locator(f"#plant-{plant['id']}").get_by_role("button", name="Not dock").tap()
    expect(page.locator("#count")).to_have_text(str(len(inside)))
    expect(measuring(page).locator("#evidence")).to_contain_text(evidence)


def test_a_frame_that_cannot_be_shown_cannot_be_checked(open_page, made, tmp_path):
    folder = shutil.copytree(made.folder, tmp_path / "survey")
    shutil.rmtree(folder / "review-data")
    page = open_page(folder)
    page.get_by_role("button", name="Measure the field").tap()
    expect(page.locator("#frame")).to_contain_text("Keep this page in its folder")
    page.locator("#checked").tap(force=True)
    expect(page.locator("#sentence")).to_contain_text("Check some frames")


def test_a_weed_beside_a_tapped_dock_is_painted_out(open_page, made, tmp_path):
    page = measuring(open_page(made.folder))
    for number, frame in enumerate(made.survey.frames, 1):
        expect(page.locator("#frame img")).to_have_attribute("alt", f"Frame {number}")
        roots = roots_in(frame)
        if ringed := [
            roots[row] for row in roots if row not in MISSED and 0.1 < roots[row][1] < 0.9
        ]:
            break
        page.locator("#checked").tap()
    weed = ringed[0]
    dock = weed + np.array([0.17 * np.sign(0.5 - weed[0]), 0])
    tap(page, weed)
    tap(page, dock)
    marks = read_marks([saved(page, tmp_path / "review.jsonl")])
    ((image, _, root, _),) = (mark.example() for mark in marks if mark.verdict == "dock")

    def contrast_at(place):
        x, y = np.rint(root + (place - dock) * SIZE).astype(int)
        return image[y - 8 : y + 8, x - 8 : x + 8].std(axis=(0, 1)).max()

    assert contrast_at(weed) < 1 < contrast_at(dock)
