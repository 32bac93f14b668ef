"""survey.html in Chromium, with copies of a survey's plants spread over a hectare.

python benchmarks/survey_page.py SURVEY [--plants 10000] [--picture FILE]

`--picture` saves a view of the survey as it is, such as the README's of out/demo/survey.
"""

import argparse
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from side_by_side import CORES

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.browser import chromium, drawn, enlarge

VIEWPORT = {"width": 1400, "height": 760}


def milliseconds(page, action, runs=9):
    """The median time from the action until the map has been redrawn."""
    taken = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        drawn(page)
        taken.append(time.perf_counter() - start)
    return f"{1000 * median(taken):.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("survey", type=Path, help="a folder that `rumex survey` wrote")
    parser.add_argument("--plants", type=int, default=10_000)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    with chromium() as browser, TemporaryDirectory() as scratch:
        page = browser.new_page(viewport=VIEWPORT)
        folder = shutil.copytree(options.survey, Path(scratch, "survey"))
        address = (folder / "survey.html").as_uri()
        if options.picture:
            page.goto(address, wait_until="networkidle")
            page.screenshot(path=options.picture)
        enlarge(folder, options.plants)
        actions = {
            "Open": lambda: page.goto(address),
            "Zoom": lambda: page.evaluate("fieldMap.zoomBy(1.02)"),
            "Turn the page": lambda: page.evaluate("turnPage(1)"),
            "Mark a plant": lambda: page.keyboard.press("n"),
        }
        print(f"Chromium {browser.version} without a GPU, cores: {CORES}")
        for name, action in actions.items():
            print(f"{name}: {milliseconds(page, action)} ms")


if __name__ == "__main__":
    main()
