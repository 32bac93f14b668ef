"""`rumex adapt` at real sites, scored on labels that it never saw. Finished runs are kept in OUT.

python benchmarks/adaptation.py $RUMEX_TEST_DATA/data OUT [--site SITE]... [--method METHOD]...
                                [--seeds N | --seed SEED...] [more options for rumex adapt]

One run on one core:
taskset -c 0 python benchmarks/adaptation.py $RUMEX_TEST_DATA/data OUT --site clips --seed 0 \\
                                             --method foundation+maad --steps 300
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import sites
from accuracy import Scorer

from rumex_perception.detector import Detector
from rumex_perception.inference.model import STARTER, Model
from rumex_perception.parallel import usable_cores
from rumex_training.data.datasets import Dataset

SITES = ("field", "meadow", "clips", "lawn")
EXAMPLES = 20


def inputs_of(site, data, scratch):
    """The inputs of `rumex adapt`. For the dock-free lawn: robot frames, plus --not-dock weeds."""
    if site == "field":
        return [data / "field" / "images"]
    if site == "lawn":
        lawn = Dataset.open(sites.split_starter_data(data, scratch / "own") / "lawn_weeds").entries
        usable = [entry for entry in lawn if not entry.splits]
        chosen = [usable[n] for n in np.linspace(0, len(usable) - 1, EXAMPLES).astype(int)]
        return [data / "field" / "images", "--not-dock", copied(chosen, scratch / "weeds")]
    return [copied(sites.halves(data / site)[0], scratch / site)]


def copied(entries, folder):
    folder.mkdir()
    for entry in entries:
        shutil.copyfile(entry.path, folder / entry.path.name)
    return folder


def figures(model, site, data):
    with tempfile.TemporaryDirectory() as scratch:
        scorer = Scorer(data, Detector.open(model, threads=usable_cores()), Path(scratch))
        scores = getattr(scorer, site)() | (scorer.field() if site == "lawn" else {})
    wanted = ("obb_map50", "poks_map", "plant_recall", "plant_precision", "dock_ap", "per 100")
    return {name: value for name, value in scores.items() if name.endswith(wanted)}


def fingerprint(options=()):
    """Results that are kept for another starter, or for other options, are not used."""
    starter = Model.open(STARTER).path.read_bytes()
    return hashlib.sha256(repr(options).encode() + starter).hexdigest()[:6]


def start_figures(site, data, out):
    record = out / f"{site}-start-{fingerprint()}.json"
    if not record.exists():
        record.write_text(json.dumps(figures(STARTER, site, data), indent=1))
    return json.loads(record.read_text())


def run(site, method, seed, data, out, options):
    name = f"{site}-{method}-{seed}-{fingerprint(options)}"
    record, model = out / f"{name}.json", out / name
    if not record.exists():
        shutil.rmtree(model, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "rumex_perception", "adapt", "--model", STARTER]
            command += [*inputs_of(site, data, Path(scratch)), "--out", model, "--no-gate"]
            command += ["--method", method, "--seed", str(seed), *options]
            subprocess.run(command, check=True)
        info = Model.open(model).info
        result = {"scores": figures(model, site, data), "input": info.input_size}
        record.write_text(json.dumps(result | {"lineage": info.lineage[-1]}, indent=1))
    return json.loads(record.read_text())


def cell(values):
    spread = f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
    return f"{np.mean(values):.1f}{spread}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--site", choices=SITES, action="append")
    parser.add_argument("--method", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seed", type=int, action="append")
    given, options = parser.parse_known_args()
    given.out.mkdir(parents=True, exist_ok=True)
    methods = given.method or ("foundation+maad", "source", "maad")
    seeds = given.seed or range(given.seeds)
    lines = ["| Site | Method | Score | Start | Adapted | Input | Accepted |", "|---" * 7 + "|"]
    for site, method in product(given.site or SITES, methods):
        runs = [run(site, method, seed, given.data, given.out, options) for seed in seeds]
        accepted = sum(each["lineage"].endswith(": accepted") for each in runs)
        conditions = "{}x{} | {} of {}".format(*runs[0]["input"], accepted, len(runs))
        for name, start in start_figures(site, given.data, given.out).items():
            adapted = cell([each["scores"][name] for each in runs])
            score = name.removeprefix(f"{site}: ")
            lines.append(
                f"| {site} | {method} | {score} | {start:.1f} | {adapted} | {conditions} |"
            )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
