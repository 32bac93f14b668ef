"""The targets, loss and decoding shared by the networks that output layout.py's maps."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from rumex_perception.arrays import Size
from rumex_training.labels.labels import Labels
from rumex_training.network.base import FLIPS, Detections, LeafNetwork, Maps, flipped_images
from rumex_training.network.fast import decoding, loss, targets

_PRIORS = {"heat": -3.0, "mark": -3.0, "dock": 2.0}  # logits


class CenterNetwork(LeafNetwork):
    threshold = 0.5
    any_shape = True

    @staticmethod
    def encode(labels: Labels, size: Size) -> Maps:
        return targets.encode(labels, size)

    @staticmethod
    def in_all_flips(images: Tensor, maps: Maps) -> tuple[Tensor, Maps]:
        """Returns the batch and its targets in all four flips, the unflipped one first."""
        parts = [targets.flipped(maps, *flip) for flip in FLIPS]
        joined = {name: torch.cat([part[name] for part in parts]) for name in maps}
        return torch.cat([flipped_images(images, *flip) for flip in FLIPS]), joined

    def loss(self, heads: Maps, targets: Maps) -> dict[str, Tensor]:
        return loss.loss(heads, targets)

    def decode(self, heads: Maps) -> Detections:
        return decoding.decode(heads)


class Output(nn.Conv2d):
    """The last layer, whose channels are the named maps."""

    def __init__(self, inputs: int, channels: Mapping[str, int]) -> None:
        super().__init__(inputs, sum(channels.values()), 1)
        self._channels = channels
        nn.init.normal_(self.weight, std=0.01)
        priors = [_PRIORS.get(name, 0.0) for name, count in channels.items() for _ in range(count)]
        self.bias = nn.Parameter(torch.tensor(priors))

    def maps(self, features: Tensor) -> Maps:
        maps = self(features).split(list(self._channels.values()), dim=1)
        return dict(zip(self._channels, maps, strict=True))
