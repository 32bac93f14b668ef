"""Scenes written as a CVAT export."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from rumex_perception.console import track
from rumex_perception.formats.cvat import CvatImage, cvat_writer
from rumex_perception.parallel import usable_cores
from rumex_training.labels.labels import LabelledImage
from rumex_training.synthesis.cutouts import Cutouts
from rumex_training.synthesis.scene import LEAF_LENGTH, WORN_SHARE, draw_scene

SIDE = 352
_LEAF_SCALES = {0.45: 0.3, 1.0: 0.42, 1.5: 0.28}  # leaf scale: probability
_LOOK_ALIKES_EVERY = 2  # scenes
_SCENES_PER_JOB = 40  # scenes are batched because each job pickles the cut-outs again


def write_scenes(
    folder: Path,
    count: int,
    seed: int = 0,
    cutouts: Cutouts | None = None,
    side: int = SIDE,
    worn_share: float = WORN_SHARE,
    grounds: Sequence[Sequence[LabelledImage]] = (),
) -> None:
    """Writes `count` scenes. A seed gives the same scenes on any number of cores."""
    (folder / "images").mkdir(parents=True)
    scenes = _Scenes(folder / "images", seed, cutouts, side, worn_share, grounds)
    with cvat_writer(folder / "annotations.xml") as add:
        for scene in track(_written(scenes, count), "Drawing scenes", count):
            add(scene)


@dataclass(frozen=True)
class _Scenes:
    images: Path
    seed: int
    cutouts: Cutouts | None
    side: int
    worn_share: float
    grounds: Sequence[Sequence[LabelledImage]]

    def write(self, index: int) -> CvatImage:
        rng, name = np.random.default_rng([self.seed, index]), f"{index:06}.jpg"
        zoom = rng.choice(list(_LEAF_SCALES), p=list(_LEAF_SCALES.values())) * self.side / SIDE
        size = self.side, self.side
        image, labels = draw_scene(
            rng,
            size,
            self.cutouts,
            grounds=self.grounds,
            leaf_length=LEAF_LENGTH * zoom,
            worn_share=self.worn_share,
            weed_scale=1.0 if index % _LOOK_ALIKES_EVERY == 1 else None,
        )
        Image.fromarray(image).save(self.images / name, quality=92, subsampling=0)
        return CvatImage(
            name,
            size,
            labels.leaves,
            labels.outlines,
            labels.difficult,
            labels.roots if len(labels.leaves) else (),  # every leaf may be hidden
            other_weeds=labels.other_weeds,
            complete=True,
        )


def _written(scenes: _Scenes, count: int) -> Iterator[CvatImage]:
    workers = min(usable_cores(), count // (2 * _SCENES_PER_JOB))
    if workers < 2:
        yield from map(scenes.write, range(count))
        return
    # Workers are spawned, since forking is unsafe once the caller has started CUDA or threads.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _prepare_worker)
    try:
        yield from pool.map(scenes.write, range(count), chunksize=_SCENES_PER_JOB)
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    """Makes a worker ignore Ctrl-C, which the parent handles, and exit if the parent is killed."""

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
