"""`rumex survey` on generated drives over real docks: where it puts them, and what that takes.

python benchmarks/survey.py DATA [--model MODEL] [--seeds 1] [--times 1]

Each drive is recorded as record.launch.py would by default, which takes 17 MB a second in TMPDIR.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from side_by_side import CORES, describe_machine

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.oracle import write_oracle_model
from support.survey import SIZE, three_passes, write_true_bag

from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive import (
    FieldPhotos,
    Pasture,
    passes,
    read_plants,
    records_of,
    scattered,
    score_survey,
    write_records,
)
from rumex_training.synthesis.drive.scenarios import DEFAULT_CAMERA, SPACING

FIRST_SEED = 20  # layouts below it helped to choose PlantModel's numbers
PASSES, LENGTH = 3, 12
CORNER, EXTENT = (-1.0, -0.9), (15.0, 3.4)  # of the pasture, which repeats beyond
SAME_DOCK = 0.25  # metres; a plant that is farther from every root is another plant


def real_docks(data, seed, times):
    photos = FieldPhotos(read_labelled(data / "field"), data / "cutouts" / "backgrounds")
    roots = scattered(PASSES, LENGTH, seed, apart=0.75)[: len(photos.docks)]
    turf = photos.turf(photos.docks[: len(roots)], roots, CORNER, EXTENT)
    roots = np.vstack([np.add(roots, (0, EXTENT[1] * repeat)) for repeat in range(times)])
    roots = roots[roots[:, 1] < (PASSES * times - 1) * SPACING + 0.35]
    route, pasture = passes(PASSES * times, LENGTH, SPACING), Pasture(roots, turf=turf)
    return replace(three_passes(seed), route=route, pasture=pasture, cameras=[DEFAULT_CAMERA])


def survey(bag, out, model):
    """The whole command's seconds on the clock and of processor time, and its peak megabytes."""
    command = [sys.executable, "-m", "rumex_perception", "survey", bag, "--out", out]
    start = time.perf_counter()
    process = subprocess.Popen([*command, *(["--model", model] if model else [])])
    peak = 0
    # Its own high-water mark: the one that wait4 gives includes this process's, from the fork.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) if "VmHWM" in status else peak
        time.sleep(0.02)
    assert ended[1] == 0
    return time.perf_counter() - start, ended[2].ru_utime + ended[2].ru_stime, peak / 1000


def row(name, drive, out, cost):
    result = score_survey(drive, read_plants(out))
    near = result.errors < SAME_DOCK
    times, errors = np.bincount(result.nearest[near]), 1000 * result.errors[near]
    wall, processor, peak = cost
    return (
        *(name, len(drive.pasture.places), np.count_nonzero(times), (times - 1).clip(0).sum()),
        f"{np.median(errors):.0f}, {errors.max():.0f}" if len(errors) else "",
        *((errors > 100).sum(), (~near).sum()),
        *(f"{drive.route.seconds:.0f}", f"{wall:.1f}", f"{processor:.1f}", f"{peak:.0f}"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds field/ and cutouts/")
    parser.add_argument("--model", help="default: the active model")
    parser.add_argument("--seeds", type=int, default=1, help="layouts of the docks")
    parser.add_argument("--times", type=int, default=1, help="drive this many times as far")
    options = parser.parse_args()
    rows = []
    for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
        with TemporaryDirectory() as folder:
            bag, out = Path(folder, "true.mcap"), Path(folder, "true")
            drive, oracle = three_passes(seed), write_oracle_model(out.with_name("m"), SIZE)
            write_true_bag(drive, bag)
            rows.append(row("True leaves", drive, out, survey(bag, out, oracle)))
            bag, out = Path(folder, "real.mcap"), Path(folder, "real")
            drive = real_docks(options.data, seed, options.times)
            write_records(bag, records_of(drive))
            rows.append(row("Real docks", drive, out, survey(bag, out, options.model)))
    print(describe_machine(CORES))
    print(
        "| Drive | Docks | Found | Doubles | Error: median, largest (mm) | Over 100 mm "
        "| Other plants | Driven (s) | Surveyed (s) | Processor (s) | Memory (MB) |"
    )
    print("|---" * 11 + "|")
    for cells in sorted(rows, key=lambda cells: cells[0], reverse=True):
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
