"""Times whole commands, each in its own process, against their imports or the network alone.

python benchmarks/commands.py LABELLED_DATA... [--frames 1000] [--model MODEL]

The first data set's pictures, stretched to 1280x720, become the photos and the bag.
"""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
from PIL import Image
from side_by_side import CORES, describe_machine

from rumex_perception.arrays import RgbImage
from rumex_perception.detector import Detector
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.recordings.bag.writer import write_bag
from rumex_perception.timing import CAMERA_SIZE
from rumex_training.data.datasets import read_labelled

NETWORK_RUNS = 50


class Seconds(NamedTuple):
    wall: float
    processor: float


def timed(work: Callable[[], object]) -> Seconds:
    def now() -> tuple[float, float]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime

    before = now()
    work()
    return Seconds(*(after - start for after, start in zip(now(), before, strict=True)))


def medians(runs: list[Seconds], factor: float = 1) -> Seconds:
    return Seconds(*(factor * median(column) for column in zip(*runs, strict=True)))


def python(*words: object) -> Seconds:
    command = [sys.executable, *map(str, words)]
    return timed(partial(subprocess.run, command, check=True, capture_output=True))


def show(name: str, taken: Seconds, baseline: Seconds) -> None:
    cells = (f"{a:.2f} s, {a / b:.2f} times" for a, b in zip(taken, baseline, strict=True))
    print(f"| {name} | {' | '.join(cells)} |")


def write_inputs(folder: Path, images: list[RgbImage], count: int) -> None:
    (folder / "photos").mkdir()
    for number, image in enumerate(islice(cycle(images), count)):
        Image.fromarray(image).save(folder / "photos" / f"{number}.jpg", quality=95)
    write_bag(folder / "bag", islice(cycle(images), count), rate=30, compressed=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    detector, count = Detector.open(options.model), options.frames
    images = [cv2.resize(i.read(), CAMERA_SIZE) for i in read_labelled(options.data[0])[:50]]
    network_input = Letterbox.fit(detector.region.within(images[0]), detector.model.input_size).cut(
        images[0]
    )
    rumex, model = ("-m", "rumex_perception"), ("--model", detector.model.path)

    def against_network(name: str, frames: int, *words: object) -> None:
        run = partial(timed, partial(detector.backend.run, network_input))
        before = [run() for _ in range(NETWORK_RUNS)]
        taken = python(*rumex, *words, *model)
        show(name, taken, medians(before + [run() for _ in range(NETWORK_RUNS)], frames))

    print(describe_machine(CORES), "\n\n| Work | Wall | Processor |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        write_inputs(folder := Path(scratch), images, count)
        starts = {
            'python -c "import onnxruntime, cv2"': ("-c", "import onnxruntime, cv2"),
            "rumex --help": (*rumex, "--help"),
            "detect, one photo": (*rumex, "detect", folder / "photos" / "0.jpg", *model),
        }
        rounds = [[python(*words) for words in starts.values()] for _ in range(7)]
        taken = [medians(list(runs)) for runs in zip(*rounds, strict=True)]
        for name, seconds in zip(starts, taken, strict=True):
            show(name, seconds, taken[0])
        print("| Against the network alone, on as many frames: | | |")
        against_network(f"detect, {count} photos", count, "detect", folder / "photos")
        against_network(f"detect, a JPEG bag of {count}", count, "detect", folder / "bag")
        against_network(
            "extract, that bag", count, "extract", folder / "bag", "--out", folder / "x"
        )
        for data in options.data:
            size = len(read_labelled(data))
            against_network(f"evaluate, {size} images of {data.name}", size, "evaluate", data)


if __name__ == "__main__":
    main()
