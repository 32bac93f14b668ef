"""A model and the example tool over real docks: out, in reverse and back, with each fault in turn.

test/with-ros jazzy python benchmarks/strikes.py [--model MODEL] [--ros --fault none]
"""

import argparse
import contextlib
import io
import os
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import rclpy

from rumex_perception import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.inference.model import STARTER

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.ros_detector import running, use_dds_profile
from support.strikes import ROSETTE, TOOL, example, hits, strike_through_ros, struck_place

from rumex_perception.poses import inverse, pose_from, quaternion_from, transform_points
from rumex_training.data.datasets import read_labelled
from rumex_training.synthesis.drive import (
    Drift,
    FieldPhotos,
    SimulatedDrive,
    during,
    frames_of,
    jump_at,
    localize,
    out_and_back,
    reports_of,
    row_of_docks,
    score,
)

LATENCY = 0.04  # seconds from a frame's stamp to its list


def out_back_and_out(data, docks, seed):
    photos = FieldPhotos(read_labelled(data / "field"), data / "cutouts" / "backgrounds")
    drive = row_of_docks(photos, docks, seed)
    end = drive.route.legs[0].distance
    route = out_and_back(end, 0, end, bend=0)
    return replace(drive, route=route, drift=Drift.of(0.03, creep=0.002), stamp_error=0.03)


def faults_on(drive):
    """Most strike every 7 s, so that they meet docks at every stage of the way to the tool."""
    starts, rng = np.arange(5, drive.times[-1], 7), np.random.default_rng(0)
    upwards = pose_from((0, 0, 0), quaternion_from(np.pi, 0, 0))

    def every(seconds, **changes):
        return [during(start, start + seconds, **changes) for start in starts]

    return {
        "none": [],
        "covered lens": every(1, cover=3),
        "white frames": every(1, cover=254),
        "repeated picture": [during(t, t + 1, shown=t) for t in starts],
        "stuck odometry": [during(t, t + 1, pose=drive.odometry(t)) for t in starts],
        "camera looks up": every(1, mount=drive.camera.mount @ upwards),
        "a frame from elsewhere": every(0.1, shown=lambda frame: frame.time + 2.1),
        "pose jumps 0.3 m": [
            jump_at(t, 0.3 * np.cos(turn), 0.3 * np.sin(turn))
            for t, turn in zip(starts, rng.uniform(0, 7, len(starts)), strict=True)
        ],
        "pose resets": [jump_at(t, -6, 2, 1) for t in starts[1::4]],
        "wrong stamps": [
            during(
                t, t + 0.1, stamp=lambda frame, n=n: (0, frame.stamp + 9, frame.stamp - 9)[n % 3]
            )
            for n, t in enumerate(starts)
        ],
        "depth on a bumper": [during(0, np.inf, bumper_only=True)],
    }


class Run:
    """The example's Planner on one drive, fed as its node feeds it."""

    def __init__(self, drive):
        self.drive, self.planner = drive, example.Planner(TOOL)
        self.results, self.places, self.skips = [], [], Counter()
        self.ready = False

    def take(self, frame, result):
        self.results.append((frame, result))
        now = self.drive.start + frame.time + self.drive.stamp_error + LATENCY
        if (tracks := result.tracks) is not None:
            near = transform_points(inverse(frame.pose), tracks.position)
            deviations = np.sqrt(tracks.covariance[:, 0, 0] + tracks.covariance[:, 1, 1])
            roots = map(example.Root, near[:, :2], tracks.position[:, :2], deviations)
            listed = dict(zip(map(str, tracks.id), roots, strict=True))
            self.note(now, self.planner.observe(frame.stamp, listed))
        serious = any(fault.serious for fault in result.faults)
        self.ready = not serious and (self.ready or tracks is not None)
        for tick in now + np.arange(0, 1 / self.drive.rate, example.PERIOD):
            self.note(tick, self.planner.decide(tick, self.ready))

    def note(self, now, decisions):
        for _, y, skipped in decisions:
            if skipped:
                self.skips[skipped.partition(" by ")[0]] += 1
            else:
                self.places.append(struck_place(self.drive, now, y))


def without_ros(drive, scenarios, model):
    """All scenarios advance together, so that each picture is rendered and detected once."""
    detector, ground = Detector.open(model), drive.depth_image(0, leaves=False)
    found, rendered = {}, lru_cache(4)(drive.picture)

    def picture(frame):
        return rendered(frame.shown) if frame.cover is None else frame.picture(drive)

    def plants(frame):
        key = frame.shown, frame.cover
        if key not in found:
            found[key] = detector.first_look(Reduced(picture(frame))).rosettes
        return found[key]

    runs = {name: Run(drive) for name in scenarios}
    inputs = plants, lambda _: ground, picture, detector.second_look
    streams = [localize(drive, frames, None, *inputs) for frames in scenarios.values()]
    for moment in zip(*streams, strict=True):
        for run, (frame, result) in zip(runs.values(), moment, strict=True):
            run.take(frame, result)
    print("Skips of the first drive:", dict(next(iter(runs.values())).skips))
    return {name: (reports_of(run.results), run.places) for name, run in runs.items()}


def through_ros(drive, scenarios, model):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        use_dds_profile(Path(folder))
        rclpy.init()
        with running(model=model.resolve()) as rig:
            rig.listen("plants", "markers")
            rig.connect_camera()
            return {name: strike_through_ros(rig, drive, f) for name, f in scenarios.items()}


def show(drive, outcomes):
    clean = np.reshape(outcomes["none"][1], (-1, 2))
    print(f"{len(drive.pasture.places)} docks")
    print("| Fault | Once, within 100 mm | Twice | Beside the root | Bare ground | Caused by it |")
    print("|---" * 6 + "|")
    for name, (_, places) in outcomes.items():
        hit = hits(drive, places)
        bare = np.reshape(places, (-1, 2))[hit.errors >= ROSETTE]
        as_clean = (np.linalg.norm(bare[:, None] - clean, axis=2) < TOOL.tolerance).any(axis=1)
        beside = ((hit.errors >= TOOL.tolerance) & (hit.errors < ROSETTE)).sum()
        cells = name, hit.once, hit.twice, beside, len(bare), (~as_clean).sum()
        print("|", " | ".join(map(str, cells)), "|")

    reports, places = outcomes["none"]
    errors = hits(drive, places).errors
    print(f"Without a fault, the strikes' median error is {1000 * np.median(errors):.0f} mm.")
    print("| Reports | Ids | Error: median, p95 (mm) | Sigma (mm) | In the 50%, 95% ellipse |")
    print("|---" * 5 + "|")
    outward = [each for each in reports if each[0].time < drive.route.legs[0].seconds]
    for name, chosen in {"On the way out": outward, "All": reports}.items():
        result, ids = score(drive, chosen), {plant for _, plants in chosen for plant in plants}
        deviations = [np.trace(c[:2, :2]) ** 0.5 for _, each in chosen for _, c in each.values()]
        median, high = 1000 * np.percentile(result.errors, [50, 95])
        print(
            f"| {name} | {len(ids)} | {median:.0f}, {high:.0f} | {1000 * np.median(deviations):.0f}"
            f" | {np.mean(result.distances < 1.39):.0%}, {result.covered:.0%} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path, default=STARTER)
    parser.add_argument(
        "--fault", action="append", choices=faults_on(SimulatedDrive()), help="default: all"
    )
    parser.add_argument("--docks", type=int, help="default: all 22")
    parser.add_argument(
        "--seed", type=int, default=20, help="of the layout; those below 20 were fitted to"
    )
    parser.add_argument("--ros", action="store_true", help="through the real node; much slower")
    arguments = parser.parse_args()
    drive = out_back_and_out(
        Path(os.environ["RUMEX_TEST_DATA"], "data"), arguments.docks, arguments.seed
    )
    faults = faults_on(drive)
    scenarios = {
        name: frames_of(drive, *faults[name]) for name in ("none", *(arguments.fault or faults))
    }
    show(drive, (through_ros if arguments.ros else without_ros)(drive, scenarios, arguments.model))


if __name__ == "__main__":
    main()
