"""A real Chromium, and a survey page with as many plants as one likes."""

import json
import re
import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from rumex_perception.survey.outputs.page import render

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)


def drawn(page):
    """Waits until the map has been drawn again."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def enlarge(folder, count):
    """Spreads copies of a survey's plants, each with files of its own, over a hectare."""
    html = (folder / "survey.html").read_text()
    content = json.loads(re.search('data-key="[^"]*">(.*?)</script>', html)[1])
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
