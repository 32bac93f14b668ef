"""Running a network in PyTorch, through the same detector as its exported model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.detector import Detector
from rumex_perception.imaging.region import Region
from rumex_perception.inference.backends import BackendName
from rumex_perception.inference.model import Model, ModelInfo
from rumex_perception.leaves import Leaves
from rumex_perception.species.second_look import SecondLook
from rumex_training.network.base import FLIPS, Flip, LeafNetwork

FAINTEST_LEAF = 0.05


@dataclass
class TorchBackend:
    """Runs on whichever device the network is on."""

    network: LeafNetwork
    name: BackendName = "auto"
    fallbacks: tuple[str, ...] = ()
    species: bool = True  # if False, a leaf scores the same whether or not it looks like dock

    def run(self, image: RgbImage) -> Leaves:
        return self.network.find([image], self.species)[0]


def detector_of(
    network: LeafNetwork,
    info: ModelInfo,
    threshold: float = FAINTEST_LEAF,
    second_look: SecondLook | None = None,
) -> Detector:
    """A detector for pictures that are already cropped to the model's region."""
    return Detector(Model(Path(), info), TorchBackend(network), threshold, Region(), second_look)


def predict_tta(
    detect: Callable[[RgbImage], Leaves], image: RgbImage, flips: Iterable[Flip] = FLIPS
) -> list[Leaves]:
    """Test-time augmentation: the leaves in each flip of the image, in the image's own pixels."""
    return [
        unflipped(detect(np.ascontiguousarray(image[::y, ::x])), (x, y), size_of(image))
        for x, y in flips
    ]


def unflipped(leaves: Leaves, flip: Flip, size: Size) -> Leaves:
    back = np.column_stack([np.diag(flip), np.multiply(size, np.less(flip, 0))])
    return leaves.transformed(back.astype(float))
