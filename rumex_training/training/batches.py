"""An endless stream of augmented batches, each determined by only the seed and its step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from rumex_perception.arrays import Floats, RgbImage, Size
from rumex_perception.errors import RumexError
from rumex_perception.imaging.resampling import warp
from rumex_perception.leaves import Leaves
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.labels.visibility import clip_to_frame
from rumex_training.network.base import Maps
from rumex_training.recipe import Recipe
from rumex_training.synthesis.noise import log_uniform
from rumex_training.training.augmentation import overgrown, recolor
from rumex_training.training.crops import Cropper, TrainingSample

Encode = Callable[[Labels, Size], Maps]


class Batch(NamedTuple):
    source: Tensor  # B x H x W x 3, bytes
    targets: Maps
    field: Tensor  # like `source`, with no rows when there is no field
    field_targets: Maps  # empty unless the field has pseudo-labels
    frames: Tensor  # which frame each row of `field` shows
    views: Tensor  # the 2 x 3 matrix from that frame to the row's crop


class BatchStream(Dataset[Batch]):
    recipe: Recipe
    seed: tuple[int, ...]

    def shard(self, rank: int, workers: int) -> None:
        """Gives process `rank` batches of its own. `workers` is its number of data loaders."""
        self.seed += (rank,)


class Batches(BatchStream):
    def __init__(
        self,
        sources: Sequence[Sequence[LabelledImage]],
        frames: Sequence[RgbImage],
        recipe: Recipe,
        encode: Encode,
        seed: tuple[int, ...],
        grass: float = 0,
        pseudo_labels: Sequence[Labels] = (),
    ) -> None:
        """`grass` is the largest fraction of a crop that drawn grass may hide."""
        self.frames, self.pseudo_labels, self.grass = frames, pseudo_labels, grass
        self.recipe, self.encode, self.seed = recipe, encode, seed
        self.cropper = Cropper(sources, recipe)
        self._shares = _shares(sources, recipe)

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self.seed, step])
        count, size = self.recipe.batch, (self.recipe.augmentation.crop,) * 2
        chosen = rng.choice(len(self._shares), count, p=self._shares).tolist()
        crops = [self.cropper.crop(rng, source) for source in chosen]
        frames = rng.integers(len(self.frames), size=count).tolist() if self.frames else []
        views = [self._field_view(rng, frame) for frame in frames]
        field = [warp(self.frames[f], view, size) for f, view in zip(frames, views, strict=True)]
        # Both domains are augmented alike, or a discriminator could tell them apart by that.
        images = [
            recolor(rng, each, self.recipe.augmentation)
            for each in (*(c.image for c in crops), *field)
        ]
        if self.grass:
            images = [overgrown(rng, image, self.grass) for image in images]
        stacked = torch.from_numpy(np.stack(images))
        known = [self.pseudo_labels[frame] for frame in frames] if self.pseudo_labels else []
        return Batch(
            source=stacked[:count],
            targets=default_collate([self.encode(crop.labels, size) for crop in crops]),
            field=stacked[count:],
            field_targets=targets_in_views(known, views, size, self.encode) if known else {},
            frames=torch.tensor(frames, dtype=torch.long),
            views=torch.from_numpy(np.array(views, np.float32)),
        )

    def shard(self, rank: int, workers: int) -> None:
        super().shard(rank, workers)
        self.cropper.cache_bytes //= max(workers, 1)

    def _field_view(self, rng: Generator, frame: int) -> Floats:
        settings, image = self.recipe.augmentation, self.frames[frame]
        labels = self.pseudo_labels[frame] if self.pseudo_labels else Labels.of(Leaves.empty())
        scale = log_uniform(rng, *settings.zoom) * self.cropper.input_scale(image)
        return self.cropper.view(rng, TrainingSample(image, labels), scale, settings.crop)


def targets_in_views(
    labels: Sequence[Labels], views: Sequence[Floats], size: Size, encode: Encode
) -> Maps:
    seen = (each.transformed(view) for each, view in zip(labels, views, strict=True))
    return default_collate([encode(clip_to_frame(each, size), size) for each in seen])


def _shares(sources: Sequence[Sequence[LabelledImage]], recipe: Recipe) -> Floats:
    if recipe.shares and len(recipe.shares) != len(sources):
        raise RumexError(
            f"The recipe has {len(recipe.shares)} shares, and there are {len(sources)} sources. "
            "Give one for each --source, then for --dock and for --not-dock."
        )
    # The square root keeps a few real images from being swamped by thousands of scenes.
    shares = np.array(recipe.shares or np.sqrt([len(source) for source in sources]))
    return np.asarray(shares / shares.sum())
