"""`rumex profile`: how fast this computer adapts, and whether its GPU gives the CPU's results."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import torch

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.inference.model import STARTER
from rumex_perception.inference.reference import difference
from rumex_perception.leaves import Leaves
from rumex_perception.recordings.bag.writer import write_bag
from rumex_training.adaptation.labeller import Labeller
from rumex_training.data.sources import default_source
from rumex_training.evaluation.metrics import LOWEST_SCORE, accuracy, score
from rumex_training.export.weights import read_model
from rumex_training.jobs.adapt import Adaptation, recipe_to_adapt
from rumex_training.network.base import as_input
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.network.precision import keep_depthwise_in_float32
from rumex_training.synthesis.scrolling import labelled_scrolling_scenes, scrolling_scenes
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.schedule import Budget

_FRAMES = 24
_CONFIDENT_SCORE = 0.5
# The devices compute in different precisions, so the teacher's median leaf may differ this much.
_PIXEL_TOLERANCE, _SCORE_TOLERANCE = 2.0, 0.03
_ACCURACY_TOLERANCE = 5.0  # points; runs on two devices differ as much as runs with two seeds


@dataclass(frozen=True)
class Profile:
    """Times are in seconds."""

    teacher: float  # one pass over a frame of 640x480
    network: float  # forward and backward on a step's crops, and nothing else
    step: float  # a training step of the default method, including data loading
    adaptation: float  # from the bag to the exported model
    teacher_leaves: Leaves
    accuracy: float  # the adapted model's, on frames that it was not adapted to

    def departures_from(self, cpu: "Profile") -> list[str]:
        departures = []
        pixels, scores = map(
            median, difference(cpu.teacher_leaves.above(_CONFIDENT_SCORE), self.teacher_leaves)
        )
        if pixels > _PIXEL_TOLERANCE or scores > _SCORE_TOLERANCE:
            departures.append(
                f"The teacher's leaves are off by {pixels:.1f} px and {scores:.2f} of score."
            )
        if self.accuracy < cpu.accuracy - _ACCURACY_TOLERANCE:
            departures.append(
                f"The adapted model scores {self.accuracy:.1f}, and the CPU's {cpu.accuracy:.1f}."
            )
        return departures


@explaining_gpu_memory()
def measure(hardware: Hardware, steps: int, work: Path, config: str | None = None) -> Profile:
    start, info = read_model(STARTER)
    recipe = recipe_to_adapt(config, info)
    labeller, frame = Labeller(hardware.place(FoundationNetwork.read())), next(scrolling_scenes(1))
    source = default_source(recipe.scenes)  # generated before the timing starts, as it is cached
    write_bag(work / "bag", scrolling_scenes(_FRAMES))

    job = Adaptation((work / "bag",), work / "model", Budget(steps), (source,), STARTER)
    job.config, job.gated = config, False
    result = job.run(hardware)
    adaptation = time.monotonic() - job.started
    if result.trained is None:
        raise RumexError(f"Training diverged on {hardware.accelerator}. Try --device cpu.")

    network, side = hardware.place(start), recipe.augmentation.crop
    keep_depthwise_in_float32(network)
    for name in recipe.frozen:
        network.get_submodule(name).requires_grad_(False)
    crops = as_input(torch.rand(2 * recipe.batch, side, side, 3, device=hardware.accelerator))

    def forward_and_backward() -> float:
        with hardware.autocast():
            total = torch.cat(list(network(crops).heads.values()), dim=1).float().mean()
        total.backward()
        return total.item()  # item() waits until the device has finished

    detector = Detector.open(result.model, backend="cpu", threshold=LOWEST_SCORE)
    images, truths = zip(*labelled_scrolling_scenes(_FRAMES, seed=1), strict=True)
    return Profile(
        teacher=_median_seconds(lambda: labeller.find(frame, 1)),
        network=_median_seconds(forward_and_backward),
        step=result.trained.seconds / result.trained.steps,
        adaptation=adaptation,
        teacher_leaves=labeller.find(frame, 0.6),
        accuracy=accuracy(score(truths, [detector.detect(image) for image in images])),
    )


def _median_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(7):  # the median ignores the first, slow runs
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)
