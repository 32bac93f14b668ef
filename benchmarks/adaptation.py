"""`rumex adapt` at real sites, scored on labels that it never saw. Finished runs are kept in OUT.

python benchmarks/adaptation.py $RUMEX_TEST_DATA/data OUT [--site SITE]... [--method METHOD]...
                                [--seeds N] [more options for rumex adapt]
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
from rumex_perception.inference.model import STARTER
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
        scorer = Scorer(data, Detector.open(model), Path(scratch))
        scores = getattr(scorer, site)() | (scorer.field() if site == "lawn" else {})
    wanted = ("obb_map50", "poks_map", "plant_recall", "plant_precision", "dock_ap", "per 100")
    return {name: value for name, value in scores.items() if name.endswith(wanted)}


def run(site, method, seed, data, out, options):
    name = "-".join(
        [site, method, str(seed), hashlib.sha256(repr(options).encode()).hexdigest()[:6]]
    )
    record, model = out / f"{name}.json", out / name
    if not record.exists():
        shutil.rmtree(model, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "rumex_perception", "adapt", "--model", STARTER]
            command += [*inputs_of(site, data, Path(scratch)), "--out", model, "--no-gate"]
            command += ["--method", method, "--seed", str(seed), *options]
            subprocess.run(command, check=True)
        info = Detector.open(model).model.info
        result = {"scores": figures(model, site, data), "input": info.input_size}
        record.write_text(json.dumps(result | {"lineage": info.lineage[-1]}, indent=1))
    return json.loads(record.read_text())


def cell(runs):
    columns = np.array([list(run["scores"].values()) for run in runs]).T
    spread = [f" ± {column.std(ddof=1):.1f}" if len(runs) > 1 else "" for column in columns]
    return " / ".join(f"{c.mean():.1f}{s}" for c, s in zip(columns, spread, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--site", choices=SITES, action="append")
    parser.add_argument("--method", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    given, options = parser.parse_known_args()
    given.out.mkdir(parents=True, exist_ok=True)
    methods = given.method or ("foundation+maad", "source", "maad")
    lines = ["| Site | Method | Start | Adapted | Input | Accepted |", "|---" * 6 + "|"]
    for site, method in product(given.site or SITES, methods):
        runs = [run(site, method, n, given.data, given.out, options) for n in range(given.seeds)]
        start = cell([{"scores": figures(STARTER, site, given.data)}])
        accepted = sum(each["lineage"].endswith(": accepted") for each in runs)
        size = "{}x{}".format(*runs[0]["input"])
        lines.append(
            f"| {site} | {method} | {start} | {cell(runs)} | {size} | {accepted} of {len(runs)} |"
        )
    print("\n".join(lines))


if __name__ == "__main__":
    main()
