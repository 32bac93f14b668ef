"""The error of roots estimated from labelled or detected leaves, against labelled `root` points.

python benchmarks/roots.py $RUMEX_TEST_DATA/data/field --model models/starter
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from rumex_perception.detector import Detector
from rumex_perception.plants import find_plants
from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive.photos import FIELD_MM_A_PIXEL
from rumex_training.synthesis.drive.scoring import COVERING


def root_errors(truths, found):
    """Pairs plants with labelled roots one to one. An unpaired root gets an infinite error."""
    errors, covered, extra = [], [], 0
    for truth, plants in zip(truths, found, strict=True):
        roots = truth.roots
        offsets = roots[:, None] - np.array([plant.root for plant in plants]).reshape(-1, 2)
        pairs = list(zip(*linear_sum_assignment(np.linalg.norm(offsets, axis=2)), strict=True))
        for root, plant in pairs:
            offset = offsets[root, plant]
            errors.append(np.linalg.norm(offset))
            covered.append(offset @ np.linalg.solve(plants[plant].covariance, offset) < COVERING)
        errors += [np.inf] * (len(roots) - len(pairs))
        extra += len(plants) - len(pairs)
    return np.array(errors), covered, extra


def row(name, images, found, mm_a_pixel):
    pixels, covered, extra = root_errors([image.labels for image in images], found)
    errors = mm_a_pixel * pixels
    missed = f"{np.isinf(errors).sum()} of {len(errors)}"
    far = sum(100 < error < np.inf for error in errors)
    inside = f"{sum(covered)} of {len(covered)}"
    return f"| {name} | {np.median(errors):.0f} | {missed} | {far} | {extra} | {inside} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, action="append", default=[])
    parser.add_argument("--mm-per-pixel", type=float, default=FIELD_MM_A_PIXEL)
    arguments = parser.parse_args()
    images = read_labelled(arguments.data)
    print("| Leaves | Median error (mm) | Missed | Over 100 mm | Further plants | In 95% ellipse |")
    print("|---" * 6 + "|")
    found = {
        "Labels, all": [find_plants(image.labels.leaves) for image in images],
        "Labels, without `difficult`": [find_plants(image.labels.counted) for image in images],
    }
    for model in arguments.model:
        detector = Detector.open(model)
        found[model.name] = [detector.process(image.read()).plants for image in images]
    for name, plants in found.items():
        print(row(name, images, plants, arguments.mm_per_pixel))


if __name__ == "__main__":
    main()
