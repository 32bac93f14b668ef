"""The simulated drives through the real node, from true leaves and from a model's detections.

test/with-ros jazzy python benchmarks/drive.py --model models/starter
"""

import argparse
import contextlib
import io
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rclpy

from rumex_training.synthesis import draw_scene

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.drive import DRIVES, ROOTS
from support.oracle import picture_of, write_oracle_model
from support.ros_detector import play_drive, running, use_dds_profile

CORNER, EXTENT = np.array([-0.2, -0.8]), np.array([5.8, 2.0])  # of the drawn ground, in metres
PIXELS_A_METRE = 500  # so a full-grown blade is 0.2 m


def draw_ground(seed):
    size = tuple((EXTENT * PIXELS_A_METRE).astype(int).tolist())
    roots = (ROOTS[:, :2] - CORNER) * PIXELS_A_METRE
    return draw_scene(np.random.default_rng(seed), size, roots=roots)[0]


def photograph(ground, drive, time):
    camera = drive.camera(time)
    places = (drive.rays * drive.ground(time)[..., None]) @ camera[:2, :3].T + camera[:2, 3]
    pixels = ((places - CORNER) * PIXELS_A_METRE - 0.5).astype(np.float32)
    return cv2.remap(ground, pixels, None, cv2.INTER_LINEAR, borderValue=cv2.mean(ground))


def true_leaves(drive, time):
    return picture_of(drive.leaves(time), drive.size)


def measure(label, model, drives, picture, flat):
    with contextlib.redirect_stdout(io.StringIO()), running(model=model) as rig:
        rig.listen("plants")
        rig.connect_camera()
        for name, drive in sorted(drives.items(), key=lambda pair: pair[1].depth):
            depth = partial(drive.depth_image, leaves=not flat)
            score = drive.score(play_drive(rig, drive, partial(picture, drive), depth))
            errors = ", ".join(f"{1000 * error:.0f}" for error in score.errors)
            ids = ", ".join(map(str, score.ids))
            cells = label, name, errors, ids, score.strays, f"{score.covered:.0%}"
            print("|", " | ".join(map(str, cells)), "|", file=sys.__stdout__, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, help="without one, true leaves are used")
    parser.add_argument("--drive", choices=DRIVES, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=0, help="of the plants and the ground")
    arguments = parser.parse_args()
    names = arguments.drive or DRIVES
    drives = {name: replace(DRIVES[name], seed=arguments.seed) for name in names}

    print("| Leaves | Drive | Root errors (mm) | Ids a plant | Other plants | In the 95% region |")
    print("|---" * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        use_dds_profile(Path(folder))
        rclpy.init()
        if arguments.model:
            large = {name: replace(drive, size=(1280, 720)) for name, drive in drives.items()}
            picture = partial(photograph, draw_ground(arguments.seed))
            measure(arguments.model.name, arguments.model.resolve(), large, picture, flat=True)
        else:
            model = write_oracle_model(Path(folder), DRIVES["depth"].size)
            measure("true", model, drives, true_leaves, flat=False)


if __name__ == "__main__":
    main()
