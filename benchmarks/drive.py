"""The plant map on simulated drives with true leaves: what geometry and mapping alone get wrong.

python benchmarks/drive.py
"""

import argparse
from dataclasses import replace

import numpy as np

from rumex_training.synthesis.drive import (
    DRIVES,
    Pasture,
    follow,
    out_and_back,
    reports_of,
    scattered,
    score,
)
from rumex_training.synthesis.drive.scenarios import (
    long_way_round,
    manoeuvres,
    plants_listed,
    three_cameras,
)
from rumex_training.synthesis.drive.scoring import COVERING

FIRST_SEED = 200  # the tests and the fitting used lower ones


def table(*header):
    print("\n|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    return lambda *cells: print("|", " | ".join(map(str, cells)), "|", flush=True)


def scored(drive, frames=None):
    return score(drive, reports_of(follow(drive, frames)))


def wide_field(seed):
    pasture = Pasture(scattered(3, 6, seed) + np.array([0.7, -0.8]), seed=seed)
    route = out_and_back(6.5, bend=0)
    return three_cameras(replace(DRIVES["drift and stamp error"], route=route, pasture=pasture))


def errors(seeds):
    row = table("Drive", "Docks", "Ids", "Median error (mm)", "Largest (mm)")
    drives = {name: [d.with_pasture(seed=seed) for seed in seeds] for name, d in DRIVES.items()}
    drives["sward"] = [each.with_pasture(sward_height=0.15) for each in drives["depth"]]
    drives["three cameras"] = map(wide_field, seeds)
    for name, layouts in drives.items():
        scores = list(map(scored, layouts))
        ids = np.concatenate([each.ids for each in scores])
        millimetres = 1000 * np.concatenate([each.errors for each in scores])
        row(name, len(ids), ids.sum(), f"{np.median(millimetres):.0f}", f"{millimetres.max():.0f}")


def close_docks(seeds):
    gaps = 0.1, 0.15, 0.2
    row = table("Mean blade (mm)", *(f"{1000 * gap:.0f} mm apart" for gap in gaps))
    for blade in 0.125, 0.19:
        counts = (sum(plants_listed(gap, seed, blade) == 2 for seed in seeds) for gap in gaps)
        row(f"{1000 * blade:.0f}", *(f"{count} of {len(seeds)}" for count in counts))


def covariance(seeds):
    covered, after_turns = [], []
    for drive in map(manoeuvres, seeds):
        reports = reports_of(follow(drive))
        covered += list(score(drive, reports).distances < COVERING)
        last_leg = drive.route.seconds - drive.route.legs[-1].seconds
        after_turns += [frame.time > last_leg for frame, plants in reports for _ in plants]
    row = table("Reports", "Count", "In the 95% ellipse")
    for name, chosen in {"All": covered, "After turns": np.extract(after_turns, covered)}.items():
        row(name, len(chosen), f"{np.mean(chosen):.1%}")


def second_pass(seeds):
    row = table("After a long way round", "Docks passed", "With an earlier id")
    for name, beside, error in ("Another row", 1.4, 1.4), ("The same row", 0, 0.5):
        passed = old = 0
        for seed in seeds:
            drive, frames = long_way_round(seed, beside, error)
            leg, reports = drive.route.legs[0].seconds, reports_of(follow(drive, frames))
            first = {n for frame, plants in reports if frame.time < leg for n in plants}
            second = drive.route.seconds - leg
            old += len(
                {n for frame, plants in reports if frame.time > second for n in plants} & first
            )
            passed += len(first)
        row(name, passed, old)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--seeds", type=int, default=5, help="layouts; short drives get 8 times more"
    )
    count = parser.parse_args().seeds
    few, many = (range(FIRST_SEED, FIRST_SEED + n) for n in (count, 8 * count))
    errors(few)
    close_docks(many)
    covariance(many)
    second_pass(few)


if __name__ == "__main__":
    main()
