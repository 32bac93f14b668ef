"""Detects the leaves in a camera's frame, in that frame's pixels."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.region import Region, Window
from rumex_perception.inference.activation import active_model
from rumex_perception.inference.backends import BackendName, open_backend
from rumex_perception.inference.backends.protocol import Backend
from rumex_perception.inference.model import Model
from rumex_perception.leaves import Leaves
from rumex_perception.plants import DOUBTFUL, FrameDetections
from rumex_perception.rosettes import pooled
from rumex_perception.species.second_look import FAINTEST_LEAF, SecondLook
from rumex_perception.tiling import tiled_if_small


@dataclass(frozen=True)
class Detector:
    model: Model
    backend: Backend
    threshold: float
    region: Region
    second_look: SecondLook | None = None

    @classmethod
    def open(
        cls,
        location: Path | str | None = None,
        *,
        backend: BackendName = "auto",
        threshold: float | None = None,
        region: Region | None = None,
        threads: int = 0,
    ) -> Detector:
        """Opens a model, by default the active one. Threshold and region default to its own."""
        model = Model.open(Path(location) if location else active_model())
        return cls(
            model,
            open_backend(model, backend, threads),
            model.info.threshold if threshold is None else threshold,
            region or model.info.region,
            model.second_look(),
        )

    def detect(self, image: RgbImage) -> Leaves:
        """The leaves above the threshold. `image` is height x width x 3 bytes, in RGB order."""
        return self.process(image).leaves

    def process(self, image: RgbImage) -> FrameDetections:
        """Returns the leaves together with their plants, and the time that each stage took."""
        _require_rgb(image)
        return self.both_looks(Reduced(image), lambda: image)

    def both_looks(self, picture: Reduced, full_size: Callable[[], RgbImage]) -> FrameDetections:
        """Judges a picture by itself, so every plant in it gets a second look.

        `full_size` gives the picture as it was before it was reduced, and is called only if needed.
        """
        search = _Search(self)
        leaves = tiled_if_small(
            search.leaves_in_region(picture),
            self.region.window_in(picture.size),
            lambda tile: search.leaves_in(full_size(), tile),
            lambda tile: self.letterbox_of(tile).scale,
        )
        if self.second_look:
            start = perf_counter()
            leaves = self.second_look.rescored(full_size, leaves)
            search.seconds["second look"] = perf_counter() - start
        return search.detections(leaves)

    def first_look(self, picture: Reduced) -> FrameDetections:
        """One run of the network on a frame of a drive, whose plant map asks for second looks."""
        search = _Search(self)
        return search.detections(search.leaves_in_region(picture))

    def reduction(self, size: Size) -> int:
        """The largest JPEG downscale factor that still fills the network's input.

        The factor also divides the frame's size and the window, so that no edge is rounded.
        """
        window = self.region.window_in(size)
        input_downscale = 1 / self.letterbox_of(window).scale
        return math.gcd(*size, *window, 2 ** max(math.floor(math.log2(input_downscale)), 0))

    def letterbox(self, image: RgbImage) -> Letterbox:
        return self.letterbox_of(self.region.within(image))

    def letterbox_of(self, window: Window) -> Letterbox:
        static = self.backend.name == "tensorrt"  # an engine is built for one shape
        return self.model.info.letterbox(window, static)


class _Search:
    """Runs the network on windows of one picture, and adds up the time of each stage."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.seconds: dict[str, float] = defaultdict(float)
        self._out_of_rows = False

    def leaves_in_region(self, picture: Reduced) -> Leaves:
        """They are in the pixels that the picture had before it was reduced."""
        leaves = self.leaves_in(picture.image, self._detector.region.within(picture.image))
        return leaves if picture.factor == 1 else leaves.transformed(picture.factor * np.eye(2, 3))

    def leaves_in(self, image: RgbImage, window: Window) -> Leaves:
        detector, start = self._detector, perf_counter()
        letterbox = detector.letterbox_of(window)
        network_input = letterbox.cut(image)
        cut = perf_counter()
        rows = detector.backend.run(network_input)
        ran = perf_counter()
        leaves = letterbox.restore(self._scored(rows))
        self.seconds["letterbox"] += cut - start
        self.seconds["network"] += ran - cut
        self.seconds["restore"] += perf_counter() - ran
        # The model outputs a fixed number of rows, best peak first, so leaves may be missing if its
        # last rows still pass the threshold. NMS zeroes some rows, so several are checked.
        last = rows.score[len(rows) - len(rows) // 8 :]
        self._out_of_rows |= bool(last.any() and last[last > 0].min() > detector.threshold)
        return leaves

    def detections(self, leaves: Leaves) -> FrameDetections:
        threshold = self._detector.threshold
        candidates = leaves.above(DOUBTFUL * threshold)
        return FrameDetections(candidates, threshold, dict(self.seconds), self._out_of_rows)

    def _scored(self, rows: Leaves) -> Leaves:
        """Pooling finds other weeds as well as docks, so it needs a second look to follow."""
        lowest = DOUBTFUL * self._detector.threshold
        if self._detector.second_look is None:
            return rows.above(lowest)
        fainter = rows[(lowest < rows.score) & (rows.score <= FAINTEST_LEAF)]
        return Leaves.concatenate([pooled(rows.above(FAINTEST_LEAF)), fainter])


def _require_rgb(image: RgbImage) -> None:
    if not isinstance(image, np.ndarray):
        raise RumexError(f"The image is a {type(image).__name__}. Give a NumPy array.")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise RumexError(
            f"The image is {image.dtype} of shape {image.shape}. "
            "Give uint8 of shape (height, width, 3), in RGB order."
        )
