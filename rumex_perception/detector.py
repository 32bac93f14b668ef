"""Detects the leaves in a camera's frame, in that frame's pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region, Window
from rumex_perception.inference.activation import active_model
from rumex_perception.inference.backends import BackendName, open_backend
from rumex_perception.inference.backends.protocol import Backend
from rumex_perception.inference.model import Model
from rumex_perception.leaves import Leaves
from rumex_perception.plants import DOUBTFUL, FrameDetections


@dataclass(frozen=True)
class Detector:
    model: Model
    backend: Backend
    threshold: float
    region: Region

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
        )

    def detect(self, image: RgbImage) -> Leaves:
        """The leaves above the threshold. `image` is height x width x 3 bytes, in RGB order."""
        return self.process(image).leaves

    def process(self, image: RgbImage, factor: int = 1) -> FrameDetections:
        """Returns the leaves together with their plants, and the time that each stage took.

        If `image` is a frame downscaled by `factor`, the results are in the full frame's pixels.
        """
        _require_rgb(image)
        start = perf_counter()
        letterbox = self.letterbox(image)
        network_input = letterbox.cut(image)
        cut = perf_counter()
        rows = self.backend.run(network_input)
        ran = perf_counter()
        candidates = letterbox.restore(rows.above(DOUBTFUL * self.threshold), factor)
        seconds = {"letterbox": cut - start, "network": ran - cut, "restore": perf_counter() - ran}
        # The model outputs a fixed number of rows, best peak first, so leaves may be missing if its
        # last rows still pass the threshold. NMS zeroes some rows, so several are checked.
        last_rows = rows.score[len(rows) - len(rows) // 8 :]
        out_of_rows = last_rows.any() and last_rows[last_rows > 0].min() > self.threshold
        return FrameDetections(candidates, self.threshold, seconds, bool(out_of_rows))

    def reduction(self, size: Size) -> int:
        """The largest JPEG downscale factor that still fills the network's input.

        The factor also divides the frame's size and the window, so that no edge is rounded.
        """
        window = self.region.window_in(size)
        input_downscale = 1 / self._letterbox(window).scale
        return math.gcd(*size, *window, 2 ** max(math.floor(math.log2(input_downscale)), 0))

    def letterbox(self, image: RgbImage) -> Letterbox:
        return self._letterbox(self.region.within(image))

    def _letterbox(self, window: Window) -> Letterbox:
        static = self.backend.name == "tensorrt"  # an engine is built for one shape
        return self.model.info.letterbox(window, static)


def _require_rgb(image: RgbImage) -> None:
    if not isinstance(image, np.ndarray):
        raise RumexError(f"The image is a {type(image).__name__}. Give a NumPy array.")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise RumexError(
            f"The image is {image.dtype} of shape {image.shape}. "
            "Give uint8 of shape (height, width, 3), in RGB order."
        )
