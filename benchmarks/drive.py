"""The plant map on simulated drives with true leaves, and its covariance with real docks too.

python benchmarks/drive.py $RUMEX_TEST_DATA/data
"""

import argparse
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from rumex_perception import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.inference.model import STARTER
from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive import (
    DRIVES,
    FieldPhotos,
    Pasture,
    SimulatedFrame,
    follow,
    out_and_back,
    reports_of,
    scattered,
    score,
)
from rumex_training.synthesis.drive.scenarios import (
    DEFAULT_CAMERA,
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


def over_real_docks(data, seeds):
    """The same manoeuvres over photos of docks. Four drives share each layout."""
    photos = FieldPhotos(read_labelled(data / "field"), data / "cutouts" / "backgrounds")
    camera = replace(DEFAULT_CAMERA, depth=False)
    for layout in seeds[::4]:
        rng = np.random.default_rng(layout)
        docks = [photos.docks[row] for row in rng.permutation(len(photos.docks))[:4]]
        roots = np.column_stack([1.6 + 0.6 * np.arange(4), rng.uniform(-0.3, 0.3, 4)])
        pasture = Pasture(roots, turf=photos.turf(docks, roots, (-1, -3), (7.5, 8)))
        for seed in range(layout, layout + 4):
            yield replace(manoeuvres(seed), pasture=pasture, cameras=[camera])


def covariance(data, seeds):
    detector = Detector.open(STARTER)
    row = table("Leaves", "Reports", "In the 95% ellipse", "After turns", "In the 95% ellipse")
    for name, drives in ("True", map(manoeuvres, seeds)), ("Starter", over_real_docks(data, seeds)):
        covered, after_turns = [], []
        for drive in drives:
            picture = lru_cache(1)(partial(SimulatedFrame.picture, drive=drive))

            def detected(frame, picture=picture):
                return detector.first_look(Reduced(picture(frame))).rosettes

            starter = {"plants": detected, "second_look": detector.second_look}
            options = starter if name == "Starter" else {}
            reports = reports_of(follow(drive, picture=picture, **options))
            covered += list(score(drive, reports).distances < COVERING)
            last_leg = drive.route.seconds - drive.route.legs[-1].seconds
            after_turns += [frame.time > last_leg for frame, listed in reports for _ in listed]
        turned = np.extract(after_turns, covered)
        row(name, len(covered), f"{np.mean(covered):.1%}", len(turned), f"{turned.mean():.1%}")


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
    parser.add_argument("data", type=Path, help="the folder that holds field/ and cutouts/")
    arguments = parser.parse_args()
    count = arguments.seeds
    few, many = (range(FIRST_SEED, FIRST_SEED + n) for n in (count, 8 * count))
    errors(few)
    close_docks(many)
    second_pass(few)
    covariance(arguments.data, many)


if __name__ == "__main__":
    main()
