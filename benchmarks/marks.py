"""What twenty simulated marks teach: each clip is scored after marks from the other clips.

python benchmarks/marks.py $RUMEX_TEST_DATA/data/clips [--model MODEL]
"""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np

from rumex_perception import Detector
from rumex_perception.inference.model import STARTER
from rumex_perception.lessons import Example, lesson_from, taught
from rumex_perception.scores import log_odds_of
from rumex_perception.species.learning import choose_questions
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.plants import leaves_in_boxes, plant_recall_and_precision


def candidates(detector, frames):
    """For each listed plant: its example with the labels' verdict, its look and its margin."""
    for frame in frames:
        found = detector.process(image := frame.read())
        on_dock = leaves_in_boxes(frame.labels, found.leaves)
        for plant in found.plants:
            example = Example(image, bool(on_dock[list(plant.leaves)].any()), plant.root)
            margin = log_odds_of(plant.score) - log_odds_of(detector.threshold)
            yield example, detector.second_look.look(image, plant.members), margin


def after_questions(detector, plants):
    examples, looks, margins = zip(*plants, strict=True)
    asked = choose_questions(looks, np.array(margins), np.zeros(len(looks), bool))
    return taught(detector, lesson_from(detector, [examples[row] for row in asked]))


def show(title, detectors, clips):
    frames = [(detectors[name], frame) for name, clip in clips.items() for frame in clip]
    found = [detector.process(frame.read()) for detector, frame in frames]
    scores = plant_recall_and_precision([frame.labels for _, frame in frames], found)
    print(f"| {title} | {scores['plant_recall']:.1f} | {scores['plant_precision']:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("--model", type=Path, default=STARTER)
    given = parser.parse_args()
    detector, frames = Detector.open(given.model), read_labelled(given.clips)
    frames.sort(key=lambda frame: frame.name)
    clips = {name: list(clip) for name, clip in groupby(frames, lambda f: f.name.split("_")[0])}
    plants = {name: list(candidates(detector, clip)) for name, clip in clips.items()}

    def taught_by(names):
        return after_questions(detector, [plant for name in names for plant in plants[name]])

    print("| Twenty marks | Plant recall | Plant precision |\n|---|---|---|")
    show("None", dict.fromkeys(clips, detector), clips)
    others = {name: taught_by(sorted(clips.keys() - {name})) for name in clips}
    show("From the other clips", others, clips)
    show("From all the clips, its own too", dict.fromkeys(clips, taught_by(clips)), clips)


if __name__ == "__main__":
    main()
