"""survey.html in Chromium, opened from the disk and with no network."""

import os
import shutil
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from support.browser import chromium, chromium_path, drawn, enlarge
from support.oracle import write_oracle_model
from support.survey import SHORT, SIZE, run_survey, write_true_bag

from rumex_perception.survey.review import read_marks, review_pictures
from rumex_training.synthesis.drive import read_plants, without

NAME = "<img src=x onerror=alert(1)> <!--<script> $data Ærø.mcap"
UNMARKED, DOCK = (0xD9, 0x48, 0x0F), (0x1C, 0x5F, 0xB8)


@pytest.fixture(scope="module")
def browser():
    if not chromium_path() and not os.environ.get("CI"):
        pytest.skip("chromium is not installed")
    with chromium() as browser:
        yield browser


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


@pytest.fixture
def open_page(browser):
    context = browser.new_context(offline=True, viewport={"width": 1300, "height": 750})
    troubles = []

    def open_(folder):
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or troubles.append(r.url))
        page.on("dialog", lambda d: d.accept() if d.type == "beforeunload" else troubles.append(d))
        page.goto((folder / "survey.html").as_uri())
        drawn(page)
        return page

    yield open_
    context.close()
    assert not troubles


def saved(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save review").click()
    download.value.save_as(path)
    return path


def on_screen(page, name):
    left, top = page.evaluate("id => fieldMap.toScreen(survey.plants[id - 1])", name)
    box = page.locator("canvas").bounding_box()
    return np.array([box["x"] + left, box["y"] + top])


def color_at(page, place):
    drawn(page)
    return Image.open(BytesIO(page.screenshot())).convert("RGB").getpixel(tuple(place.astype(int)))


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
