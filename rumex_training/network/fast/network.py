"""MobileNetV4, a top-down neck to stride 8, and one shared head."""

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn.functional import batch_norm

from rumex_training.network.base import Prediction
from rumex_training.network.fast.heads import CenterNetwork, Output
from rumex_training.network.fast.layers import convolution, doubled, separable
from rumex_training.network.fast.layout import CHANNELS
from rumex_training.network.fast.pruning import slimmed

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


class FastNetwork(CenterNetwork):
    name = "fast"
    backbone_name = BACKBONE
    low_channels = 32
    high_channels = 64

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.stem, self.stages = slimmed(timm.create_model(BACKBONE, pretrained), pretrained)
        self.context = convolution(128, 96, 1)
        self.merge16 = separable(96, 96, 5)
        self.narrow = convolution(96, self.high_channels, 1)
        self.merge8 = separable(self.high_channels, self.high_channels, 5)
        self.head = separable(self.high_channels, 96, 3)
        self.output = Output(96, CHANNELS)

    def forward(self, images: Tensor) -> Prediction:
        stride4 = self.stages[0](self.stem(images))
        stride8 = self.stages[1](stride4)
        stride16 = self.stages[2](stride8)
        stride32 = self.stages[3](stride16)
        merged = self.merge16(stride16 + doubled(self.context(stride32)))
        high = self.merge8(stride8 + doubled(self.narrow(merged)))
        return Prediction(stride4, high, self.output.maps(self.head(high)))


class FirstFastNetwork(FastNetwork):
    """The architecture of format 1: the whole backbone, dense convolutions, no species head."""

    mean: Tensor
    variance: Tensor

    def __init__(self) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE)
        self.stem = nn.Sequential(*map(backbone.get_submodule, ("conv_stem", "bn1")))
        self.stages = nn.ModuleList(backbone.get_submodule(f"blocks.{n}") for n in range(4))
        self.context = convolution(128, 96, 3)
        self.merge16 = convolution(96, 96, 3)
        self.merge8 = convolution(self.high_channels, self.high_channels, 3)
        self.head = convolution(self.high_channels, 80, 3)
        self.output = Output(80, {name: n for name, n in CHANNELS.items() if name != "dock"})
        mean, deviation = 255 * torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("variance", deviation**2, persistent=False)

    def forward(self, images: Tensor) -> Prediction:
        return super().forward(batch_norm(images, self.mean, self.variance))
