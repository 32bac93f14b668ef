"""The interface that training, adaptation and export use for every network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rumex_perception.arrays import RgbImage, Size
from rumex_perception.imaging.letterbox import SMALLEST_SIDE
from rumex_perception.inference.backends.protocol import leaves_from
from rumex_perception.inference.model import ModelInfo
from rumex_perception.leaves import Leaves
from rumex_training.labels.labels import Labels

Maps = dict[str, Tensor]
Flip = tuple[int, int]  # (x, y), with -1 for an axis that is mirrored
FLIPS: tuple[Flip, ...] = ((1, 1), (-1, -1), (-1, 1), (1, -1))


class Prediction(NamedTuple):
    low: Tensor  # the backbone's first stage
    high: Tensor  # the last up-sampling stage
    heads: Maps

    def rows(self, rows: slice) -> "Prediction":
        heads = {name: head[rows] for name, head in self.heads.items()}
        return Prediction(self.low[rows], self.high[rows], heads)


class Detections(NamedTuple):
    """The fields of `Leaves`, each with a leading batch axis and a fixed number of rows."""

    score: Tensor
    center: Tensor
    length: Tensor
    width: Tensor
    angle: Tensor
    keypoints: Tensor
    has_stem: Tensor  # 0 to 1

    def as_leaves(self) -> list[Leaves]:
        columns = [column.detach().float().cpu().numpy() for column in self]
        return [leaves_from(image) for image in zip(*columns, strict=True)]


class LeafNetwork(nn.Module, ABC):
    """Subclasses are built as `Network(pretrained=...)`, which affects only the backbone."""

    name: ClassVar[str]
    backbone_name: ClassVar[str]  # the backbone's name in timm
    threshold: ClassVar[float]  # the default score threshold of exported models
    any_shape: ClassVar[bool] = False  # whether it exports with a free height and width
    low_channels: int
    high_channels: int

    @abstractmethod
    def forward(self, images: Tensor) -> Prediction:
        """`images` is B x 3 x H x W, RGB from 0 to 255, with sides that are multiples of 32."""

    @staticmethod
    @abstractmethod
    def encode(labels: Labels, size: Size) -> Maps:
        """One image's targets, in shapes that depend on `size` alone, so that they stack."""

    @abstractmethod
    def loss(self, heads: Maps, targets: Maps) -> dict[str, Tensor]:
        """Named terms, already weighted: their sum is the detection loss."""

    @abstractmethod
    def decode(self, heads: Maps) -> Detections:
        """Decodes maps to leaves in the input's pixels, using only operators that export."""

    def describe(self, input_size: Size, earlier: ModelInfo | None = None) -> ModelInfo:
        """This network's model metadata, with the settings and the history of `earlier`."""
        kept = {"threshold", "region", "lineage", "probe"}
        inherited = {name: getattr(earlier, name) for name in kept} if earlier else {}
        return ModelInfo(
            network=self.name,
            input_size=input_size,
            any_shape=self.any_shape and min(input_size) >= SMALLEST_SIDE,
            **({"threshold": self.threshold} | inherited),
        )

    def heads_for_export(self, images: Tensor) -> Maps:
        """Override this and `decode_for_export` to export a faster graph with the same result."""
        prediction: Prediction = self(images)
        return prediction.heads

    def decode_for_export(self, heads: Maps) -> Detections:
        return self.decode(heads)

    @torch.no_grad()
    def find(self, images: Sequence[RgbImage], species: bool = True) -> list[Leaves]:
        """Returns every candidate leaf of each image. It needs equal sizes and eval mode.

        Without `species`, a leaf scores the same whether or not it looks like dock.
        """
        batch = torch.from_numpy(np.stack(images)).to(next(self.parameters()).device)
        heads = self(as_input(batch)).heads
        wanted = {name: head.float() for name, head in heads.items() if species or name != "dock"}
        return self.decode(wanted).as_leaves()


def as_input(images: Tensor) -> Tensor:
    """Converts B x H x W x 3 bytes to `forward`'s input. The memory stays channels-last."""
    return images.float().permute(0, 3, 1, 2)


def flipped_images(images: Tensor, x: int, y: int) -> Tensor:
    """A copy of B x C x H x W, reversed along each axis that is given as -1."""
    return images.flip([axis for axis, sign in ((3, x), (2, y)) if sign < 0])
