"""The labelled robot frames that the benchmarks score on."""

import os
from pathlib import Path

from rumex_perception.inference.model import STARTER
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.metrics import score

METRICS = ("obb_map50", "poks_map")


def add_arguments(parser):
    shared = os.environ.get("RUMEX_TEST_DATA")
    parser.add_argument("--model", type=Path, default=STARTER)
    parser.add_argument(
        "--data",
        type=Path,
        default=shared and Path(shared) / "data" / "field",
        required=not shared,
        help="labelled frames; default: $RUMEX_TEST_DATA/data/field",
    )


class FieldSet:
    def __init__(self, path, model):
        labelled = read_labelled(path)
        frames = [item.read() for item in labelled]
        self.truths = [item.labels for item in labelled]
        self.views = [model.info.letterbox(model.info.region.within(f)) for f in frames]
        self.inputs = [view.cut(frame) for view, frame in zip(self.views, frames, strict=True)]

    def detect(self, run):
        """Every candidate leaf of each frame, in the frame's pixels."""
        return [v.restore(run(image)) for v, image in zip(self.views, self.inputs, strict=True)]

    def scores(self, predictions):
        found = score(self.truths, predictions)
        return " | ".join(f"{found[name]:.2f}" for name in METRICS)
