"""The foundation teacher, whose frozen DINOv2 features let a head generalise to new fields.

It follows Lavoie, Mahmoud and Waslander, "Large Self-Supervised Models Bridge the Gap in Domain
Adaptive Object Detection" (CVPR 2025).
"""

from pathlib import Path

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs
from rumex_perception.inference.model import STARTER
from rumex_training.network.base import Prediction
from rumex_training.network.fast import network as fast
from rumex_training.network.fast.heads import CenterNetwork, Output
from rumex_training.network.fast.layers import convolution, doubled
from rumex_training.network.fast.layout import CHANNELS
from rumex_training.network.foundation.backbone import BACKBONE, Dino, Tuning, standardized

TEACHER_FILE = "teacher.safetensors"

_WIDTH, _DETAIL = 128, 64


class FoundationHead(CenterNetwork):
    """Takes `FoundationNetwork.features` in place of images, so it can train on cached ones."""

    name = "foundation"

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.Dropout2d(0.15), convolution(Dino.channels, _WIDTH, 1))
        self.context = nn.ModuleList(
            convolution(_WIDTH, _WIDTH, 3, dilation) for dilation in (1, 2)
        )
        self.narrow = convolution(_WIDTH, 80, 1)
        self.detail = nn.Sequential(nn.Dropout2d(0.1), convolution(_DETAIL, 80, 1))
        self.merge = nn.Sequential(convolution(80, 64, 3), convolution(64, 80, 3))
        self.output = Output(80, CHANNELS)

    def forward(self, images: Tensor) -> Prediction:
        tokens, detail = images.split([Dino.channels, 4 * _DETAIL], dim=1)
        coarse = self.project(tokens)
        for layer in self.context:
            coarse = coarse + layer(coarse)
        high = self.merge(doubled(self.narrow(coarse)) + self.detail(pixel_shuffle(detail, 2)))
        return Prediction(coarse, high, self.output.maps(high))


class FoundationNetwork(CenterNetwork):
    name = "foundation"
    backbone_name = BACKBONE

    def __init__(self, pretrained: bool = False) -> None:
        """`pretrained` affects only the MobileNet layers. DINOv2's weights are always loaded."""
        super().__init__()
        mobilenet = timm.create_model(fast.BACKBONE, pretrained)
        self.dino, self.tuning = Dino(), Tuning()
        # DINOv2's tokens are too coarse for stems and veins, so MobileNet's first layers add
        # detail.
        first_layers = "conv_stem", "bn1", "blocks.0", "blocks.1"
        self.detail = nn.Sequential(*map(mobilenet.get_submodule, first_layers))
        self.head = FoundationHead()
        self.eval().requires_grad_(False).to(memory_format=torch.channels_last)

    @classmethod
    def read(cls, folder: Path = STARTER) -> "FoundationNetwork":
        network, path = cls(), folder / TEACHER_FILE
        protect_inputs([path])
        try:
            dino = network.dino.state_dict(prefix="dino.")
            network.load_state_dict(dino | load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise RumexError(
                f"{path} holds no foundation teacher ({error}). "
                "Give a folder written by `rumex train --config foundation`."
            ) from None
        return network

    def write(self, folder: Path) -> None:
        own = {n: t for n, t in self.state_dict().items() if not n.startswith("dino.")}
        (folder / TEACHER_FILE).write_bytes(save({n: t.cpu().contiguous() for n, t in own.items()}))

    def features(self, images: Tensor) -> Tensor:
        detail = pixel_unshuffle(self.detail(standardized(images)), 2)
        return torch.cat([self.tuning(self.dino, images), detail], dim=1)

    def forward(self, images: Tensor) -> Prediction:
        return self.head(self.features(images))
