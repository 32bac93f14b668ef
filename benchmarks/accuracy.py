"""Scores a model on real pictures: robot frames, the default camera, new sites, other weeds.

python benchmarks/accuracy.py $RUMEX_TEST_DATA/data [--model MODEL] [--only ROW]...
"""

import argparse
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import sites
from roots import root_errors

from rumex_perception.detector import Detector
from rumex_perception.formats.jsonl import at_threshold
from rumex_perception.imaging.photos import read_photo
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.metrics import LOWEST_SCORE, precision_and_recall, score
from rumex_training.evaluation.plants import (
    dock_ap,
    false_plants_per_100,
    plant_recall_and_precision,
)
from rumex_training.network.base import FLIPS

ROWS = (
    "field",
    "camera",
    "sizes",
    "meadow",
    "clips",
    "look_alikes",
    "lawn",
    "tiles",
    "roots",
    "rumexleaves",
)


class Scorer:
    """Each of ROWS is a method that gives its figures by name."""

    def __init__(self, data: Path, detector: Detector, scratch: Path):
        self.data, self.detector, self._scratch = data, detector, scratch
        self.sensitive = replace(detector, threshold=LOWEST_SCORE)

    def field(self):
        return self._leaves("Robot frames, four flips", sites.flipped(self._field), detail=True)

    def camera(self):
        return self._camera(10)

    def sizes(self):
        return self._camera(8) | self._camera(20) | self._camera(30)

    def meadow(self):
        return self._docks("meadow")

    def clips(self):
        return self._docks("clips")

    def look_alikes(self):
        figures = {}
        for kind in "other", "clover", "rig", "dock":
            paths = sorted((self.data / "look_alikes" / kind).glob("*.jpg"))
            found = [bool(self.detector.process(read_photo(path)).plants) for path in paths]
            figures[f"Look-alikes, {len(paths)} {kind}: with a plant, %"] = 100 * np.mean(found)
        return figures

    def lawn(self):
        frames = read_labelled(self._split / "lawn_weeds", "test")
        found = [self.detector.process(frame.read()) for frame in frames]
        return {"Lawn frames: false plants per 100": false_plants_per_100(found)}

    def tiles(self):
        dock, no_dock = (
            [self.detector.process(read_photo(path)) for path in folder.iterdir()]
            for folder in (self._split / "held_out" / kind for kind in ("dock", "no_dock"))
        )
        return {
            "Tiles with dock: found, %": 100 * np.mean([bool(tile.plants) for tile in dock]),
            "Tiles without: false plants per 100": false_plants_per_100(no_dock),
        }

    def roots(self):
        images, truths = zip(*sites.flipped(self._field), strict=True)
        found = [self.detector.process(image).plants for image in images]
        shown = {"as recorded": slice(None, None, len(FLIPS)), "four flips": slice(None)}
        return {
            f"Robot frames, {name}: median root error, px": np.median(
                root_errors(truths[rows], found[rows])[0]
            )
            for name, rows in shown.items()
        }

    def rumexleaves(self):
        figures = {}
        for domain in ("RoboRumex", "iNaturalist"):
            entries = read_labelled(self.data / "RumexLeaves" / domain)
            figures |= self._leaves(f"{domain} samples, four flips", sites.flipped(entries))
        return figures

    def _camera(self, centimetres):
        grass = read_photo(self._split / "held_out" / "grass.jpg")
        views = sites.from_the_default_camera(self._field, grass, centimetres / 100)
        return self._leaves(f"Default camera, {centimetres} cm leaves", views)

    def _leaves(self, title, views, detail=False):
        truths, found = zip(
            *((labels, self.sensitive.detect(i)) for i, labels in views), strict=True
        )
        scores = score(truths, found) | precision_and_recall(truths, found, self.detector.threshold)
        shown = scores if detail else ("obb_map50", "poks_map")
        return {f"{title}: {name}": scores[name] for name in shown}

    def _docks(self, site):
        images = [entry.image for entry in sites.halves(self.data / site)[1]]
        found = [self.sensitive.detect(image.read()) for image in images]
        truths = [image.labels for image in images]
        reported = [at_threshold(leaves, self.detector.threshold) for leaves in found]
        scores = plant_recall_and_precision(truths, reported) | {"dock_ap": dock_ap(truths, found)}
        return {f"{site}: {name}": value for name, value in scores.items()}

    @cached_property
    def _field(self):
        return read_labelled(self.data / "field")

    @cached_property
    def _split(self):
        return sites.split_starter_data(self.data, self._scratch / "split")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--only", choices=ROWS, action="append")
    given = parser.parse_args()
    detector = Detector.open(given.model, threshold=given.threshold, threads=given.threads)
    print("| | |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        scorer = Scorer(given.data, detector, Path(scratch))
        for row in given.only or ROWS:
            for name, value in getattr(scorer, row)().items():
                print(f"| {name} | {value:.1f} |", flush=True)


if __name__ == "__main__":
    main()
