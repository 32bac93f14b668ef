"""Memory and speed of choosing frames, on generated drives. Each run has a process of its own.

python benchmarks/frame_selection.py memory
python benchmarks/frame_selection.py speed [--seconds 120] [--raw]
"""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.detector import Detector
from rumex_perception.keyframes.selection import choose_frames
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.writer import write_bag


def drive(frames: int, size: Size) -> Iterator[RgbImage]:
    """Frames that never repeat, so that none is skipped as a duplicate before detection."""
    rng = np.random.default_rng(0)
    grain = rng.integers(0, 24, (*size[::-1], 3), np.uint8)
    for _ in range(frames):
        patches = rng.integers((20, 60, 10), (110, 200, 70), (36, 64, 3)).astype(np.uint8)
        yield cv2.add(cv2.resize(patches, size), grain)


def choose(bag: Path, model: Path | None, with_detector: bool) -> tuple[int, float, float]:
    """Returns frames chosen, seconds and peak megabytes, including model and frame loading."""
    start = time.perf_counter()
    detector = Detector.open(model) if with_detector else None
    chosen = choose_frames(Field.open([bag]), detector=detector)
    for frame in chosen:
        frame.image()
    seconds = time.perf_counter() - start
    # getrusage would report a peak inherited from the parent process.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return len(chosen), seconds, int(peak) / 1024


def run(
    frames: int, size: Size, rate: float, options: argparse.Namespace
) -> tuple[int, float, float]:
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
        bag = Path(folder) / "drive"
        write_bag(bag, drive(frames, size), rate=rate, compressed=not options.raw)
        return process.submit(choose, bag, options.model, not options.no_detector).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["memory", "speed"])
    parser.add_argument("--seconds", type=int, default=120, help="the recording's length")
    parser.add_argument("--raw", action="store_true", help="rgb8, not JPEG: 5 GB a minute")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--no-detector", action="store_true")
    options = parser.parse_args()
    if options.what == "memory":
        for frames in (2_000, 20_000):
            chosen, _, megabytes = run(frames, (160, 120), 3, options)
            print(f"{chosen} of {frames} frames of 160x120 at 3 Hz: peak {megabytes:.0f} MB")
    else:
        chosen, seconds, megabytes = run(30 * options.seconds, (1280, 720), 30, options)
        print(
            f"{chosen} frames from {options.seconds} s of 1280x720 at 30 Hz in {seconds:.1f} s: "
            f"{options.seconds / seconds:.1f} times faster, peak {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
