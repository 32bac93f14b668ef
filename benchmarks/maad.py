"""MAAD in its own setting: from ImageNet, with the paper's augmentation and no teacher.

python benchmarks/maad.py $RUMEX_TEST_DATA/data OUT [--gap GAP]... [--row ROW]... [--seeds N]

Each finished run is kept in OUT, so the same command resumes.
"""

import argparse
import copy
import json
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sites
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.swa_utils import update_bn

from rumex_perception.arrays import Size, size_of
from rumex_perception.imaging.resampling import rescale
from rumex_perception.leaves import Leaves
from rumex_training.adaptation.methods.maad import Maad
from rumex_training.data.datasets import read_labelled, read_source
from rumex_training.data.sources import default_source
from rumex_training.evaluation.metrics import score
from rumex_training.evaluation.plants import dock_ap
from rumex_training.labels.labels import LabelledImage
from rumex_training.network import new_network
from rumex_training.network.base import as_input
from rumex_training.network.inference import detector_of
from rumex_training.recipe import Recipe
from rumex_training.training.batches import Batches
from rumex_training.training.hardware import Hardware
from rumex_training.training.learner import Learner
from rumex_training.training.loop import fit
from rumex_training.training.schedule import Budget

# The published recipe, made small enough for one CPU core.
RECIPE = Recipe.load("paper").changed(
    {
        "network": "fast",
        "steps": 600,
        "batch": 8,
        "validate_every": None,
        "augmentation": {"crop": 128},
        "optimizer": Recipe().optimizer.model_dump(),
        "maad": {"high_width": 32, "low_width": 16},
    }
)
# Each row's changes to the recipe. Every row but `source` passes field crops through the network.
ROWS = {
    "source": {},
    "maad": {},
    "joint-off": {"batch_statistics": "joint", "maad": {"high": 0, "low": 0}},
    "joint-strong": {"batch_statistics": "joint", "maad": {"high": 0.1, "low": 0.3, "rate": 2e-3}},
}
GAPS = ("meadow", "field")
PROBE_BATCHES = 16  # of each domain, for the probe and for estimating batch statistics
PROBE_CELLS = 64  # sampled from each crop
MEASURE_EVERY = 20  # steps between measurements of the gradients


class Gap(NamedTuple):
    source: list[LabelledImage]
    unlabelled: list[LabelledImage]
    scored: list[LabelledImage]
    input_size: Size


def open_gap(name, data):
    if name == "meadow":
        halves = ([entry.image for entry in half] for half in sites.halves(data / "meadow"))
        return Gap(read_source(default_source(600)).train, *halves, (640, 640))
    # At these sizes the median leaf of both domains is about 70 px long, and fits in a crop.
    frames = [scaled(image, 1 / 3) for image in read_labelled(data / "field")]
    return Gap(read_source(data / "handheld").train, frames, frames, (640, 480))


def scaled(image, scale):
    pixels = rescale(image.read(), scale)
    return replace(
        image, labels=image.labels.transformed(scale * np.eye(2, 3)), read=lambda: pixels
    )


class MeasuredMaad(Maad):
    """Records each discriminator's unweighted loss, and the size of its gradient.

    That size is a fraction of the detection loss's gradient, on the weights that both reach.
    """

    def __init__(self, network, settings):
        super().__init__(network, settings)
        self.records = defaultdict(list)

    def forward(self, step):
        losses = super().forward(step)
        if not losses or step.index % MEASURE_EVERY:
            return losses
        weights = list(step.network.parameters())

        def gradients(loss):
            return torch.autograd.grad(loss, weights, retain_graph=True, allow_unused=True)

        detection = gradients(
            sum(step.network.loss(step.source.heads, step.batch.targets).values())
        )
        factors = {"haad": self.settings.high, "laad": self.settings.low}
        for name, loss in losses.items():
            pairs = zip(gradients(loss), detection, strict=True)
            reached = [pair for pair in pairs if pair[0] is not None]
            own, other = map(torch.nn.utils.get_total_norm, zip(*reached, strict=True))
            self.records[f"{name} gradient"].append(float(own / other))
            self.records[f"{name} loss"].append(loss.item() / factors[name])
        return losses


def train(gap, recipe, adapts, seed):
    torch.manual_seed(seed)
    network = new_network(recipe)
    objectives = [MeasuredMaad(network, recipe.maad)] if adapts else []
    frames = [image.read() for image in gap.unlabelled]
    budget = Budget(recipe.steps)
    learner = Learner.of(network, objectives, [gap.source], frames, recipe, budget, seed)
    with tempfile.TemporaryDirectory() as work:
        trained = fit(learner, Hardware(), Path(work))
    return trained, objectives[0].records if adapts else {}


def leaves_in_tiles(network, image):
    """A network that was trained on small crops finds false leaves in a larger input."""
    side, (width, height) = RECIPE.augmentation.crop, size_of(image)
    corners = list(product(range(0, width, side), range(0, height, side)))
    found = network.find([image[top : top + side, left : left + side] for left, top in corners])
    shifts = (np.column_stack([np.eye(2), corner]) for corner in corners)
    return Leaves.concatenate(list(map(Leaves.transformed, found, shifts)))


def scores(network, images, input_size):
    detector = detector_of(network, network.describe(input_size))
    truths = [image.labels for image in images]
    found = [detector.detect(image.read()) for image in images]
    if any(truth.docks for truth in truths):
        tiled = [leaves_in_tiles(network, image.read()) for image in images]
        return {"dock_ap, tiles": dock_ap(truths, tiled), "dock_ap": dock_ap(truths, found)}
    return {name: score(truths, found)[name] for name in ("obb_map50", "poks_map")}


def augmented_crops(network, source, field, recipe):
    """Batches of each domain's crops, the same for every run."""
    batches = Batches([source], [image.read() for image in field], recipe, network.encode, (1000,))
    drawn = [batches[step] for step in range(PROBE_BATCHES)]
    return {name: [as_input(getattr(each, name)) for each in drawn] for name in ("source", "field")}


def scores_by_statistics(network, gap, recipe):
    """The same weights, with batch statistics estimated again on each domain alone."""
    figures = {}
    for domain, crops in augmented_crops(network, gap.source, gap.unlabelled, recipe).items():
        changed = copy.deepcopy(network)
        update_bn(crops, changed)
        tiled = [leaves_in_tiles(changed, image.read()) for image in gap.scored]
        figures[f"{domain} statistics"] = dock_ap([image.labels for image in gap.scored], tiled)
    return figures


@torch.no_grad()
def sampled_cells(network, source, field, recipe):
    """For each level, feature vectors from augmented crops: the source's, then the field's."""
    crops = augmented_crops(network, source, field, recipe)
    predictions = [network(each) for each in crops["source"] + crops["field"]]
    cells = {}
    for level in ("low", "high"):
        maps = torch.cat([getattr(each, level) for each in predictions]).flatten(2)
        chosen = torch.randperm(maps.shape[2])[:PROBE_CELLS]
        cells[level] = maps[:, :, chosen].mT.flatten(0, 1)
    return cells


def probe_accuracy(fitted, held_out):
    """Of a logistic regression, in percent. The second half of each set's rows is the field's."""
    mean, deviation = fitted.mean(dim=0), fitted.std(dim=0) + 1e-6
    fitted, held_out = (fitted - mean) / deviation, (held_out - mean) / deviation
    is_field = torch.arange(len(fitted)) >= len(fitted) // 2
    classifier = torch.nn.Linear(fitted.shape[1], 1)
    optimizer = torch.optim.LBFGS(
        classifier.parameters(), max_iter=100, line_search_fn="strong_wolfe"
    )

    def loss():
        optimizer.zero_grad()
        value = binary_cross_entropy_with_logits(classifier(fitted)[:, 0], is_field.float())
        value.backward()
        return value

    optimizer.step(loss)
    return 100 * ((classifier(held_out)[:, 0] > 0) == is_field).float().mean().item()


def probe(network, gap, recipe):
    """Fitted on the first half of each domain's pictures, and tested on the second."""
    torch.manual_seed(0)
    halves = ((each[: len(each) // 2], each[len(each) // 2 :]) for each in (gap.source, gap.scored))
    fitted, held_out = (sampled_cells(network, *pair, recipe) for pair in zip(*halves, strict=True))
    return {f"probe, {level}": probe_accuracy(fitted[level], held_out[level]) for level in fitted}


def run(gap, row, seed, record):
    if not record.exists():
        recipe = RECIPE.changed(ROWS[row] | {"input_size": gap.input_size})
        trained, measured = train(gap, recipe, row != "source", seed)
        torch.save(trained.network.state_dict(), record.with_suffix(".pt"))
        figures = scores(trained.network, gap.scored, gap.input_size)
        if "dock_ap" in figures:
            figures |= scores_by_statistics(trained.network, gap, recipe)
        figures |= probe(trained.network, gap, recipe)
        # The reversal's factor is near 1 in the second half of a run.
        figures |= {name: np.mean(each[len(each) // 2 :]) for name, each in measured.items()}
        kept = {"figures": figures, "measured": measured, "curves": trained.curves}
        record.write_text(json.dumps(kept | {"seconds": trained.seconds}))
    return json.loads(record.read_text())["figures"]


def cell(runs, name):
    values = [figures[name] for figures in runs if name in figures]
    if not values:
        return ""
    spread = f" ± {np.std(values, ddof=1):.2g}" if len(values) > 1 else ""
    return f"{np.mean(values):.3g}{spread}"


def table(title, runs):
    """A line for each figure and a column for each row: the mean and standard deviation."""
    names = dict.fromkeys(name for each in runs.values() for name in each[0])
    lines = [[title, *runs], ["---"] * (len(runs) + 1)]
    lines += [[name, *(cell(each, name) for each in runs.values())] for name in names]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--gap", choices=GAPS, action="append")
    parser.add_argument("--row", choices=ROWS, action="append")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    for name in given.gap or GAPS:
        gap, runs = open_gap(name, given.data), defaultdict(list)
        for seed, row in product(range(given.seeds), given.row or ROWS):
            runs[row].append(run(gap, row, seed, given.out / f"{name}-{row}-{seed}.json"))
        print(table(name, runs), flush=True)


if __name__ == "__main__":
    main()
