"""`rumex survey` with true leaves, under each condition of the simulator's GNSS.

python benchmarks/survey_gnss.py [--seeds 2]
"""

import argparse
import logging
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.oracle import write_oracle_model
from support.survey import SIZE, run_survey, write_true_bag

from rumex_perception.poses import transform_points
from rumex_training.synthesis.drive import Bias, SimulatedGnss, survey_drive
from rumex_training.synthesis.drive.scenarios import GNSS_CONDITIONS

FIRST_SEED = 20  # layouts below it helped to choose the survey's numbers
DAY = 86400
# The receiver of each day's drive, and the survey's --gnss.
CASES = {name: ([gnss], None) for name, gnss in GNSS_CONDITIONS.items()} | {
    "The base 0.3 m off on a second day": (
        [SimulatedGnss(), SimulatedGnss(biases=(Bias((0.18, -0.24, 0)),))],
        None,
    ),
    "No GNSS": ([SimulatedGnss()], "none"),
}


def true_root(drive, encounter):
    """Goes by the robot's true pose, so that it holds however far off the map is."""
    pose = drive.pose((encounter.last_seen - drive.start) % DAY)
    seen = transform_points(pose, np.append(encounter.offset, 0))
    return np.linalg.norm(drive.pasture.places - seen, axis=1).argmin()


def measure(seed, receivers, choice, model):
    """Counts of docks, of those mapped and of doubles; and each plant's error and deviation."""
    drive = replace(survey_drive(3, 8, seed), gnss=receivers[0])
    with TemporaryDirectory() as folder:
        bags = [
            write_true_bag(
                replace(drive, gnss=gnss, start=drive.start + day * DAY, seed=seed + 100 * day),
                Path(folder, f"day{day}.mcap"),
            )
            for day, gnss in enumerate(receivers)
        ]
        survey = run_survey(bags, Path(folder, "out"), model, gnss=choice)
    plants, roots = survey.reviewed.plants, drive.pasture.places[:, :2]
    if survey.local_map:
        roots = survey.local_map.from_degrees(drive.gnss.degrees(roots))
    owners = [true_root(drive, plant.encounters[0]) for plant in plants]
    errors = np.linalg.norm([plant.position for plant in plants] - roots[owners], axis=1)
    mapped = len(set(owners))
    return (len(roots), mapped, len(plants) - mapped), errors, [p.deviation for p in plants]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=2, help="layouts of the docks")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    logging.disable(logging.WARNING)
    print(
        "| Condition | Docks | Mapped | Listed twice | Median error | Largest "
        "| Median standard deviation | Within twice it |\n" + "|---" * 8 + "|"
    )
    with TemporaryDirectory() as folder:
        model = write_oracle_model(Path(folder, "model"), SIZE)
        for name, case in CASES.items():
            counts, *columns = zip(*(measure(seed, *case, model) for seed in seeds), strict=True)
            errors, deviations = map(np.concatenate, columns)
            lengths = np.median(errors), errors.max(), np.median(deviations)
            cells = name, *np.sum(counts, axis=0), *(f"{1000 * each:.0f} mm" for each in lengths)
            honest = f"{np.mean(errors < 2 * deviations):.0%}"
            print("|", " | ".join(map(str, [*cells, honest])), "|", flush=True)


if __name__ == "__main__":
    main()
