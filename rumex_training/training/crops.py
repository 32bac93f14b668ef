"""Random crops of labelled images, at the scales that a recipe asks for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rumex_perception.arrays import Floats, RgbImage, size_of
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region
from rumex_perception.imaging.resampling import rescale, warp
from rumex_perception.leaves import Leaves
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.labels.visibility import clip_to_frame
from rumex_training.recipe import Recipe
from rumex_training.synthesis.noise import log_uniform
from rumex_training.training.augmentation import in_motion, random_view, smeared, softened

_NEAR_A_PLANT = 0.7  # the share of crops centred near a plant; the rest are placed uniformly
# These cap the two ends of the scale range, so that small leaves are also trained on at their own
# size and none is enlarged to a blur.
_SCALE_CAPS = (0.75, 2.0)
_MAX_TILES = 3  # along each side of a mosaic
_SHORTEST_LEAF = 12  # pixels
# Below this fraction of the detector's own scale, a crop has too little detail to show species.
_MIN_SPECIES_SCALE = 0.72
_CACHE_BYTES = 3 * 2**30


class TrainingSample(NamedTuple):
    image: RgbImage
    labels: Labels


@dataclass
class Cropper:
    sources: Sequence[Sequence[LabelledImage]]
    recipe: Recipe
    cache_bytes: int = _CACHE_BYTES
    _cache: dict[tuple[int, int], TrainingSample] = field(default_factory=dict)

    def crop(self, rng: Generator, source: int) -> TrainingSample:
        settings = self.recipe.augmentation
        picture = self._random_picture(rng, source)
        scale = log_uniform(rng, *self._scale_range(picture))
        tiles = math.ceil(settings.crop / (scale * min(size_of(picture.image))) - 0.3)
        tiles = min(max(tiles, 1), _MAX_TILES) if settings.mosaic else 1
        side = settings.crop // tiles
        image = np.zeros((settings.crop, settings.crop, 3), np.uint8)
        parts: list[Labels] = []
        for left, top in product(range(0, tiles * side, side), repeat=2):
            picture = self._random_picture(rng, source) if parts else picture
            tile = self._tile(
                rng, picture, float(np.clip(scale, *self._scale_range(picture))), side
            )
            image[top : top + side, left : left + side] = tile.image
            parts.append(tile.labels.transformed(np.array([[1.0, 0, left], [0, 1, top]])))
        labels = Labels.concatenate(parts)
        labels = replace(
            labels, difficult=labels.difficult | (labels.leaves.length < _SHORTEST_LEAF)
        )
        if settings.blank and rng.random() < settings.blank:
            return TrainingSample(smeared(rng, image), Labels.of(Leaves.empty()))
        if settings.soft and rng.random() < settings.soft:
            return TrainingSample(softened(rng, image), _of_unknown_species(labels))
        if settings.motion and rng.random() < settings.motion:
            return TrainingSample(in_motion(rng, image), _of_unknown_species(labels))
        return TrainingSample(image, labels)

    def view(self, rng: Generator, picture: TrainingSample, scale: float, side: int) -> Floats:
        """A random matrix from the picture to a square crop, usually near one of its plants."""
        settings, labels = self.recipe.augmentation, picture.labels
        focus = rng.random(2) * size_of(picture.image)
        plants = [*labels.counted.center, *(weed.mean(axis=0) for weed in labels.other_weeds)]
        if settings.leaf_length and plants and rng.random() < _NEAR_A_PLANT:
            focus = plants[rng.integers(len(plants))] + rng.normal(0, side / 5 / scale, 2)
        return random_view(rng, size_of(picture.image), focus, scale, side, settings.any_angle)

    def input_scale(self, image: RgbImage) -> float:
        """The scale at which the detector would see the picture."""
        fit = Letterbox.fit if self.recipe.network == "paper" else Letterbox.within_area
        return fit(Region().within(image), self.recipe.input_size).scale

    def _tile(
        self, rng: Generator, picture: TrainingSample, scale: float, side: int
    ) -> TrainingSample:
        view = self.view(rng, picture, scale, side)
        labels = clip_to_frame(picture.labels.transformed(view), (side, side))
        if scale < _MIN_SPECIES_SCALE * self.input_scale(picture.image):
            labels = _of_unknown_species(labels)
        return TrainingSample(warp(picture.image, view, (side, side)), labels)

    def _scale_range(self, picture: TrainingSample) -> Floats:
        settings, leaves = self.recipe.augmentation, picture.labels.counted
        if settings.leaf_length and len(leaves):
            return np.minimum(np.divide(settings.leaf_length, leaves.length.max() + 1), _SCALE_CAPS)
        return np.multiply(settings.zoom, self.input_scale(picture.image))

    def _random_picture(self, rng: Generator, source: int) -> TrainingSample:
        """A random picture of the source, downscaled to the largest scale that crops use."""
        key = source, int(rng.integers(len(self.sources[source])))
        if key in self._cache:
            return self._cache[key]
        entry = self.sources[source][key[1]]
        picture = TrainingSample(entry.read(), entry.labels)
        if (scale := float(self._scale_range(picture).max())) < 1:
            labels = picture.labels.transformed(scale * np.eye(2, 3))
            picture = TrainingSample(rescale(picture.image, scale), labels)
        if picture.image.nbytes <= self.cache_bytes:
            self.cache_bytes -= picture.image.nbytes
            self._cache[key] = picture
        return picture


def _of_unknown_species(labels: Labels) -> Labels:
    """Turns other weeds into ignore regions, since without detail they look like dock."""
    return replace(labels, docks=labels.docks + labels.other_weeds, other_weeds=())
