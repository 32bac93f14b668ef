"""A real Chromium, and a survey page with as many plants as one likes."""

import re
import shutil
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from support.survey import page_content

from rumex_perception.survey.outputs.page import render

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
UNMARKED, DOCK = (0xD9, 0x48, 0x0F), (0x1C, 0x5F, 0xB8)  # on the map


def chromium_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)


def drawn(page):
    """Waits until the map has been drawn again."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def saved(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save review").click()
    download.value.save_as(path)
    return path


def on_screen(page, plant):
    """`plant` is an id, or has an x and a y."""
    left, top = page.evaluate("at => fieldMap.toScreen(survey.plants[at - 1] ?? at)", plant)
    box = page.locator("canvas").bounding_box()
    return np.array([box["x"] + left, box["y"] + top])


def color_at(page, place):
    drawn(page)
    return Image.open(BytesIO(page.screenshot())).convert("RGB").getpixel(tuple(place.astype(int)))


def enlarge(folder, count):
    """Spreads copies of a survey's plants, each with files of its own, over a hectare."""
    content = page_content(folder)
    rng, models = np.random.default_rng(0), list(content["plants"])
    for name in range(len(models) + 1, count + 1):
        model, (x, y, score) = models[name % len(models)], rng.random(3).tolist()
        own = {"id": name, "x": 100 * x, "y": 100 * y, "score": score}
        content["plants"].append(model | own | {"picture": f"pictures/{name}.jpg"})
        (folder / f"pictures/{name}.jpg").symlink_to(folder / model["picture"])
        script = (folder / f"review-data/{model['id']}.js").read_text()
        (folder / f"review-data/{name}.js").write_text(re.sub(r"\d+", str(name), script, count=1))
    along = np.r_[0:100.1:0.5]
    passes = [np.column_stack([along, y + rng.normal(0, 0.03, len(along))]) for y in range(101)]
    content["tracks"] = [each.ravel().tolist() for each in passes]
    edges = [np.vstack([each - (0, 0.45), each[::-1] + np.array([0, 0.45])]) for each in passes]
    content["covered"] = [each.ravel().tolist() for each in edges]
    (folder / "survey.html").write_text(render(content))
    return content["plants"]
