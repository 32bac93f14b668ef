"""What grows around a dock: soil, straw, grass and clover."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, Raster, Size
from rumex_training.synthesis.noise import blend, hsv, log_uniform, shaded, smooth_noise

_BITS = 3  # bits of sub-pixel precision in OpenCV's drawing
_LEAFLET = np.column_stack([f(np.linspace(0, 2 * np.pi, 12, False)) for f in (np.cos, np.sin)])


@dataclass(frozen=True)
class Sward:
    """The grass's colour and dimensions, which all the layers of one scene share."""

    size: Size
    green: Floats
    blade_length: float
    blade_width: float
    straw_share: float
    clover_share: float

    @classmethod
    def random(cls, rng: Generator, size: Size, green: Floats, leaf_length: float) -> "Sward":
        return cls(
            size,
            green,
            blade_length=leaf_length * rng.uniform(0.45, 1.35),
            blade_width=leaf_length * log_uniform(rng, 0.02, 0.058),
            straw_share=rng.uniform(0, 0.8) ** 2,
            clover_share=max(rng.uniform(-0.5, 0.5), 0),
        )

    def soil(self, rng: Generator) -> Raster:
        earth = hsv(rng.uniform(20, 45), rng.uniform(0.25, 0.65), rng.uniform(0.15, 0.6))
        color = blend(earth, self.green * 0.5, smooth_noise(rng, self.size, 90) + rng.random())
        clods = sum(smooth_noise(rng, self.size, feature) for feature in (2.5, 6, 18))
        return shaded(color, np.exp(np.asarray(clods) * rng.uniform(0.08, 0.2)))

    def overgrow(self, rng: Generator, picture: Raster, cover: float, dry: float = 1) -> Raster:
        """Add a layer that hides about `cover` of the picture and casts its shadow on the rest."""
        layer = np.zeros((self.size[1], self.size[0], 4), np.uint8)
        area = cover * self.size[0] * self.size[1]
        self._grass(rng, layer, int(area / (self.blade_length * self.blade_width)), dry)
        self._clover(
            rng, layer, rng.poisson(area * self.clover_share / (9 * self.blade_width) ** 2)
        )
        colors = cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB).astype(np.float32) / 255
        alpha = layer[..., 3].astype(np.float32) / 255
        spread = 2 * int(self.blade_width) + 3
        shadow = np.roll(cv2.blur(alpha, (spread, spread)), rng.integers(-2, 3, 2).tolist(), (0, 1))
        glints = 1 + 0.16 * smooth_noise(rng, self.size, 4 * self.blade_width)
        return shaded(picture, (1 - alpha) * (1 - 0.65 * shadow)) + shaded(colors, glints)

    def _grass(self, rng: Generator, layer: np.ndarray, count: int, dry: float) -> None:
        starts = rng.uniform(-0.1, 1.1, (count, 1, 2)) * self.size
        tufts = rng.uniform(-0.2, 1.2, (5, 2)) * self.size
        outwards = starts - tufts[np.linalg.norm(starts - tufts, axis=-1).argmin(axis=1), None]
        along = np.linspace(0, 1, 6)
        heading = np.arctan2(outwards[..., 1], outwards[..., 0])
        heading = heading + rng.normal(0, log_uniform(rng, 0.4, 3), (count, 1))
        heading = heading + rng.normal(0, 0.55, (count, 1)) * along
        steps = np.stack([np.cos(heading), np.sin(heading)], axis=-1)
        lengths = self.blade_length * rng.lognormal(-0.1, 0.45, (count, 1, 1))
        spines = starts + np.cumsum(steps, axis=1) * lengths / 5

        straw = rng.random(count) < self.straw_share * dry
        widths = self.blade_width * rng.lognormal(0, 0.35, count) * np.where(straw, 0.55, 1)
        taper = np.array([0.5, 0.9, 1, 0.9, 0.6, 0.05])[:, None]
        edges = steps[..., ::-1] * (-1, 1) * widths[:, None, None] * taper / 2
        colors = np.where(straw[:, None], hsv(rng.uniform(28, 48), 0.5, 0.7), self.green)
        colors = colors * rng.lognormal(0, 0.25, (count, 1)) * rng.lognormal(0, 0.07, (count, 3))
        _fill(layer, np.concatenate([spines + edges, (spines - edges)[:, ::-1]], axis=1), colors)

    def _clover(self, rng: Generator, layer: np.ndarray, count: int) -> None:
        radii = self.blade_width * rng.uniform(1.3, 3.6, (count, 1, 1, 1))
        turns = rng.uniform(0, 7, (count, 1)) + rng.normal([0, 2.1, 4.2], 0.2, (count, 3))
        along = np.stack([np.cos(turns), np.sin(turns)], axis=-1)[:, :, None]
        across = along[..., ::-1] * (-1, 1) * rng.uniform(0.5, 0.95, (count, 3, 1, 1))
        leaflets = along * (1.05 + _LEAFLET[:, :1]) + across * _LEAFLET[:, 1:]
        leaflets = rng.random((count, 1, 1, 2)) * self.size + leaflets * radii
        colors = self.green * rng.lognormal(0.05, 0.1, (count, 1, 3))
        colors = colors * rng.lognormal(0, 0.12, (count, 3, 1))
        _fill(layer, leaflets.reshape(-1, len(_LEAFLET), 2), colors.reshape(-1, 3))


def _fill(layer: np.ndarray, polygons: Floats, colors: Floats) -> None:
    opaque = np.column_stack([colors.clip(0, 1), np.ones(len(colors))]) * 255
    for polygon, color in zip((polygons * 2**_BITS).astype(np.int32), opaque.tolist(), strict=True):
        cv2.fillPoly(layer, [polygon], color, cv2.LINE_AA, _BITS)
