"""The detector and the plant map on real motion: hand-held videos, with poses, as drives.

python benchmarks/clips.py $RUMEX_TEST_DATA/data/clips [--model MODEL]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np

from rumex_perception import Detector, Localizer
from rumex_perception.imaging.photos import Reduced, read_photo
from rumex_perception.inference.model import STARTER
from rumex_perception.localization import CameraModel, Extrinsics, FrameGeometry, LocalizerSettings
from rumex_perception.mapping import Ended, Merged
from rumex_perception.poses import (
    BODY_TO_OPTICAL,
    inverse,
    level_pose,
    pose_from,
    quaternion_from,
    transform_points,
)
from rumex_training.synthesis.drive.localizing import with_looks

FITTING_SET = {"003", "017", "021", "027"}  # the clips that helped to choose PlantModel's numbers
RATE, HEIGHT, FOCAL, SIZE = 6, 0.7, 750, (960, 540)  # as drives.json assumes
FEWEST_BOXES = 5  # of a dock that counts
NEAR = 1.1  # a plant's median distance from its dock's box, in the box's longer sides

MIDDLE = np.divide(SIZE, 2)
INTRINSICS = np.array([[FOCAL, 0, MIDDLE[0] - 0.5], [0, FOCAL, MIDDLE[1] - 0.5], [0, 0, 1]])
DOWN = pose_from((0, 0, HEIGHT), quaternion_from(0, np.pi / 2, 0))
MOUNT = DOWN @ pose_from((0, 0, 0), BODY_TO_OPTICAL)


def pose_of(frame):
    x, y, heading = frame["pose"]
    return level_pose((x, y, 0), heading)


def listed_plants(folder, frames, detector):
    """The final positions of the plants that the drive ends with."""
    localizer, plants = Localizer(LocalizerSettings(threshold=detector.threshold)), {}

    def on_event(event):
        if isinstance(event, Ended) and event.plant:
            plants[event.id] = event.plant.position
        elif isinstance(event, Merged):
            plants.pop(event.id, None)

    localizer.plant_map.subscribe(on_event)
    camera, extrinsics = CameraModel(SIZE, INTRINSICS, np.zeros(4)), Extrinsics(MOUNT, 0)
    for number, frame in enumerate(frames, 1):
        image = read_photo(folder / "images" / frame["image"])
        window = detector.region.within(image)
        geometry = FrameGeometry(number / RATE, camera, extrinsics, pose_of(frame), window)
        rosettes = detector.first_look(Reduced(image)).rosettes
        if detector.second_look:
            with_looks(localizer, detector.second_look, rosettes, geometry, image)
        else:
            localizer.update(rosettes, geometry, image)
    localizer.plant_map.reset()
    return plants.values()


def docks_at(position, frames):
    """The ids of the docks whose boxes a plant is near. A dock that a clip returns to has two."""
    distances = {}
    for frame in frames:
        x, y, z = transform_points(inverse(pose_of(frame) @ MOUNT), position)
        pixel = MIDDLE + FOCAL * np.array([x, y]) / z
        for dock, box in frame["docks"].items():
            low, high = np.reshape(box, (2, 2))
            apart = np.linalg.norm(pixel - (low + high) / 2) / (high - low).max()
            distances.setdefault(dock, []).append(apart)
    return [dock for dock, apart in distances.items() if np.median(apart) < NEAR]


def scores(folder, frames, detector):
    boxes = Counter(dock for frame in frames for dock in frame["docks"])
    docks = [dock for dock, count in boxes.items() if count >= FEWEST_BOXES]
    plants = [docks_at(plant, frames) for plant in listed_plants(folder, frames, detector)]
    hits = [sum(dock in near for near in plants) for dock in docks]
    return len(docks), np.count_nonzero(hits), np.greater(hits, 1).sum(), plants.count([])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clips", type=Path, help="the folder that holds drives.json")
    parser.add_argument("--model", type=Path, default=STARTER)
    arguments = parser.parse_args()
    detector = Detector.open(arguments.model)
    drives = json.loads((arguments.clips / "drives.json").read_text())
    rows = {name: scores(arguments.clips, frames, detector) for name, frames in drives.items()}
    print("| Clips | Docks | Listed | Listed twice | Other plants |")
    print("|---" * 5 + "|")
    for names in FITTING_SET, rows.keys() - FITTING_SET:
        totals = np.sum([rows[name] for name in names], axis=0)
        print("|", ", ".join(sorted(names)), "|", " | ".join(map(str, totals)), "|")


if __name__ == "__main__":
    main()
