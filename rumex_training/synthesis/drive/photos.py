"""Turf made of photos: real grass with real docks pasted into it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.imaging.photos import read_photo
from rumex_training.labels.labels import LabelledImage
from rumex_training.synthesis.drive.pasture import Turf

# The robot's frames state no scale. This is an L515's at 1920x1080, from the default height.
FIELD_MM_A_PIXEL = 0.61
_PIXELS_A_METRE = 1000
_FEATHER = 40  # pixels over which a pasted picture fades in


class FieldPhotos:
    """The robot's labelled frames that show exactly one root, and a folder of photos of grass."""

    def __init__(self, frames: Iterable[LabelledImage], grass: Path) -> None:
        self.docks = [frame for frame in frames if len(frame.labels.roots) == 1]
        self._grass = grass

    def turf(
        self,
        docks: Sequence[LabelledImage],
        roots: Floats,
        corner: tuple[float, float],
        extent: tuple[float, float],
    ) -> Turf:
        """Pastes each of `docks` so that its root lies at its row of `roots`, in metres."""
        pictures = [dock.read() for dock in docks]
        colours = np.vstack([picture[::8, ::8].reshape(-1, 3) for picture in pictures])
        width, height = np.multiply(extent, _PIXELS_A_METRE).astype(int)
        canvas = self._grass_like(colours, width, height)
        scale = FIELD_MM_A_PIXEL * _PIXELS_A_METRE / 1000
        for dock, picture, root in zip(docks, pictures, roots, strict=True):
            small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            place = np.subtract(root, corner) * _PIXELS_A_METRE - scale * dock.labels.roots[0]
            left, top = np.rint(place).astype(int)
            under = canvas[top : top + small.shape[0], left : left + small.shape[1]]
            rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in small.shape[:2])
            alpha = (np.minimum.outer(rows, columns) / _FEATHER).clip(0, 1)[..., None]
            under[:] = alpha * small + (1 - alpha) * under
        return Turf(canvas, _PIXELS_A_METRE, corner)

    def _grass_like(self, colours: RgbImage, width: int, height: int) -> RgbImage:
        """The photos of grass side by side, with the mean and standard deviation of `colours`."""
        tiles = []
        for path in sorted(self._grass.iterdir()):
            photo = cv2.resize(read_photo(path), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
            standard = (photo - photo.mean(axis=(0, 1))) / photo.std(axis=(0, 1))
            tile = (standard * colours.std(axis=0) + colours.mean(axis=0)).clip(0, 255).astype("u1")
            tiles += [tile, tile[::-1, ::-1]]
        strip = np.hstack(tiles)
        below, beside = np.maximum(np.subtract((height, width), strip.shape[:2]), 0)
        return np.pad(strip, ((0, below), (0, beside), (0, 0)), "symmetric")[:height, :width].copy()
