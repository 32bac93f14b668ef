"""The Localizer on simulated drives with true leaves: what geometry and tracking alone get wrong.

python benchmarks/drive.py
"""

import argparse

import numpy as np

from rumex_training.synthesis.drive import DRIVES, follow, reports_of, score
from rumex_training.synthesis.drive.scenarios import plants_listed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5, help="layouts of leaves for each drive")
    seeds = range(parser.parse_args().seeds)
    print("| Drive | Docks | Ids | Median error (mm) | Largest (mm) |")
    print("|---" * 5 + "|")
    for name, drive in DRIVES.items():
        drives = [drive.with_pasture(seed=seed) for seed in seeds]
        scores = [score(each, reports_of(follow(each))) for each in drives]
        ids = np.concatenate([each.ids for each in scores])
        errors = 1000 * np.concatenate([each.errors for each in scores])
        cells = name, len(ids), ids.sum(), f"{np.median(errors):.0f}", f"{errors.max():.0f}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    gaps = 0.1, 0.15, 0.2
    print("\n| Mean blade (mm) |", " | ".join(f"{1000 * gap:.0f} mm apart" for gap in gaps), "|")
    print("|---" * 4 + "|")
    for blade in 0.125, 0.19:
        counts = (sum(plants_listed(gap, seed, blade) == 2 for seed in range(40)) for gap in gaps)
        print(f"| {1000 * blade:.0f} |", " | ".join(f"{count} of 40" for count in counts), "|")


if __name__ == "__main__":
    main()
