"""survey.html in Chromium, opened from the disk and with no network."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect
from support.browser import DOCK, UNMARKED, color_at, enlarge, on_screen, saved
from support.oracle import write_oracle_model
from support.survey import SHORT, SIZE, run_survey, write_true_bag
from support.two_species import DOCKS, WEEDS, write_color_model, write_review, write_two_species_bag

from rumex_perception.survey.review import read_marks, review_pictures
from rumex_training.synthesis.drive import read_plants, without

NAME = "<img src=x onerror=alert(1)> <!--<script> $data Ærø.mcap"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    model = write_oracle_model(folder / "model", SIZE)
    run_survey(write_true_bag(SHORT, folder / NAME), folder / "survey", model)
    return folder


@pytest.fixture
def folder(made, tmp_path):
    """A survey that has been moved from where it was made."""
    return shutil.copytree(made / "survey", tmp_path / "field #2 100%")


def test_figures_pictures_and_the_user_s_text(open_page, folder):
    page, plants = open_page(folder), read_plants(folder)
    expect(page.locator("#count")).to_have_text(str(len(plants)))
    expect(page.locator("#source")).to_contain_text(NAME)
    area = float(page.inner_text("#area").split()[0])
    density = float(page.inner_text("#density").replace(",", ""))
    assert density == pytest.approx(len(plants) / area * 10_000, rel=0.01)
    expect(page.locator("#gallery li")).to_have_count(len(plants))
    page.wait_for_function("document.querySelector('#gallery img').naturalWidth > 50")


def test_the_map_pans_zooms_and_picks(open_page, folder):
    page = open_page(folder)
    first, second = on_screen(page, 1), on_screen(page, 2)
    assert color_at(page, first) == UNMARKED
    page.mouse.move(*first)
    page.mouse.wheel(0, -277)
    page.wait_for_function("fieldMap.moved")
    assert on_screen(page, 1) == pytest.approx(first, abs=2)
    assert on_screen(page, 2) - first == pytest.approx(2 * (second - first), abs=3)
    page.mouse.down()
    page.mouse.move(300, 400, steps=3)
    page.mouse.up()
    assert color_at(page, np.array([300, 400])) == UNMARKED != color_at(page, first)
    expect(page.locator(".selected")).to_have_count(0)

    page.get_by_role("button", name="Fit").click()
    page.mouse.click(*second)
    expect(page.locator(".selected")).to_have_id("plant-2")
    page.keyboard.press("d")
    assert color_at(page, second) == DOCK


def test_a_saved_review_is_obeyed_and_learnt_from(open_page, rumex, made, folder, tmp_path):
    page, plants = open_page(folder), read_plants(folder)
    expect(page.locator("#save")).to_be_disabled()
    for name, verdict in (1, "Not dock"), (2, "Dock"), (3, "Dock"), (3, "Dock"):
        page.locator(f"#plant-{name}").get_by_role("button", name=verdict, exact=True).click()
    page.reload()
    expect(page.locator("#status")).to_have_text(f"2 of {len(plants)} marked, not saved yet")
    expect(page.locator("#count")).to_have_text(str(len(plants) - 1))
    review = saved(page, tmp_path / "Downloads" / "review.jsonl")
    shutil.rmtree(folder)
    assert [len(each) for each in review_pictures([review])] == [1, 1]

    again = tmp_path / "again"
    rumex("survey", made / NAME, "--out", again, "--model", made / "model", "--review", review)
    assert read_plants(again) == [plants[1] | {"review": "dock"}, *plants[2:]]
    expect(open_page(again).locator("#plant-1 [aria-pressed=true]")).to_have_text("Not dock")

    bare = replace(SHORT, start=SHORT.start + 86400).with_pasture(roots=[(50, 50)])
    bag = write_true_bag(bare, tmp_path / "bare.mcap", without("fix"))
    run_survey(bag, tmp_path / "bare", made / "model", reviews=[review])
    page = open_page(tmp_path / "bare")
    expect(page.locator("#status")).to_have_text("No plants were found.")
    expect(page.locator("#notes")).to_contain_text("metres in the frame 'odom'")
    assert read_marks([saved(page, tmp_path / "carried.jsonl")]) == read_marks([review])


def test_a_page_without_its_folder_says_that_it_cannot_save(open_page, folder):
    shutil.rmtree(folder / "review-data")
    page = open_page(folder)
    page.keyboard.type("nn")
    page.get_by_role("button", name="Save review").click()
    expect(page.locator("#status")).to_contain_text("Keep this page in its folder")


def test_ten_thousand_plants(open_page, folder, tmp_path):
    plants = sorted(enlarge(folder, 10_000), key=lambda plant: plant["score"])
    page = open_page(folder)
    expect(page.locator("#count")).to_have_text("10,000")
    cards = page.locator("#gallery li")
    assert cards.evaluate_all("all => all.map(card => card.id)") == [
        f"plant-{plant['id']}" for plant in plants[:60]
    ]
    expect(page.locator("#order")).to_contain_text("the least certain first")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("n" * 61)
    expect(page.locator("#page")).to_have_text("2 / 167")
    assert len(saved(page, tmp_path / "review.jsonl").read_text().splitlines()) == 61

    page.mouse.move(*on_screen(page, plants[-1]["id"]))
    page.mouse.wheel(0, -1500)
    page.wait_for_function("fieldMap.moved")
    page.mouse.click(*on_screen(page, plants[-1]["id"]))
    expect(page.locator(".selected")).to_have_id(f"plant-{plants[-1]['id']}")
    expect(page.locator("#page")).to_have_text("167 / 167")


def test_questions_come_first_and_learning_can_be_overruled(open_page, tmp_path):
    bag, model = write_two_species_bag(tmp_path / "a.mcap"), write_color_model(tmp_path / "model")
    first = run_survey(bag, tmp_path / "first", model)
    page = open_page(tmp_path / "first")
    expect(page.locator("#order")).to_have_text("First, the 6 plants that teach most")
    assert page.locator("#gallery li").evaluate_all("all => all.map(card => card.id)") == [
        f"plant-{row + 1}" for row in first.questions
    ]

    marks = dict.fromkeys(DOCKS[:2], "dock") | dict.fromkeys(WEEDS[:2], "not dock")
    review = write_review(tmp_path / "review.jsonl", first, tmp_path / "first", marks)
    run_survey(bag, tmp_path / "second", model, reviews=[review])
    page = open_page(tmp_path / "second")
    expect(page.locator("#learning")).to_contain_text("1 removed, 1 added")
    expect(page.locator("#count")).to_have_text("4")
    expect(page.locator("#gallery li", has_text="Added by learning")).to_have_count(1)
    assert len(read_marks([saved(page, tmp_path / "same.jsonl")])) == len(marks)

    removed = page.locator("#gallery li", has_text="Removed by learning")
    removed.get_by_role("button", name="Dock", exact=True).click()
    expect(page.locator("#count")).to_have_text("5")
    assert len(read_marks([saved(page, tmp_path / "more.jsonl")])) == len(marks) + 1
