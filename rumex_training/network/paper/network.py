"""The detector of Güldenring et al., "Zoom in on the Plant" (RA-L 2024)."""

from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from rumex_training.network.base import Detections, LeafNetwork, Maps, Prediction
from rumex_training.network.paper.decoding import Peaks, assemble
from rumex_training.network.paper.deformable import DeformableConv, DeformableHead
from rumex_training.network.paper.targets import CHANNELS, encode

BACKBONE = "resnet50.tv_in1k"

# The authors use this mean as the standard deviation too.
_MEAN = (0.43069705, 0.47480908, 0.32581365)
_NECK_CHANNELS = (2048, 256, 128, 64)
_HEAT_BIAS = -2.19
_REGRESSION_WEIGHTS = {"off": 1, "obb": 10, "kp": 10}


class PaperNetwork(LeafNetwork):
    name = "paper"
    backbone_name = BACKBONE
    threshold = 0.5
    low_channels = 256
    high_channels = _NECK_CHANNELS[-1]
    mean: Tensor

    encode = staticmethod(encode)

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(_MEAN)[:, None, None], persistent=False)
        self.backbone = timm.create_model(
            BACKBONE, pretrained=pretrained, features_only=True, out_indices=(1, 4)
        )
        self.neck = nn.Sequential(
            *(layer for pair in pairwise(_NECK_CHANNELS) for layer in _upsampling_stage(*pair))
        )
        self.hm, self.off, self.kphm = (
            _plain_head(self.high_channels, CHANNELS[name]) for name in ("hm", "off", "kphm")
        )
        self.obb = DeformableHead(self.high_channels, CHANNELS["obb"])
        self.kp = DeformableHead(self.high_channels, CHANNELS["kp"])
        for part in (self.neck, self.off, self.obb, self.kp):
            part.apply(_init_small_weights)
        for head in (self.hm, self.kphm):
            nn.init.constant_(head.get_parameter("2.bias"), _HEAT_BIAS)

    def forward(self, images: Tensor) -> Prediction:
        low, deep = self.extract(images)
        high = self.neck(deep)
        return Prediction(low, high, self.heads(high))

    def extract(self, images: Tensor) -> list[Tensor]:
        """The backbone's first and last residual stages."""
        return self.backbone(images / self.mean - 1)

    def heads(self, high: Tensor) -> Maps:
        return {name: self.get_submodule(name)(high) for name in CHANNELS}

    def loss(self, heads: Maps, targets: Maps) -> dict[str, Tensor]:
        terms = {
            name: _focal_loss(heads[name].float(), targets[name], targets["ignored"])
            for name in ("hm", "kphm")
        }
        labelled = targets["labelled"]
        for name, weight in _REGRESSION_WEIGHTS.items():
            errors = (heads[name].float() - targets[name]).abs().mean(dim=1, keepdim=True)
            terms[name] = weight * (errors * labelled).sum() / labelled.sum().clamp(min=1)
        return terms

    def decode(self, heads: Maps) -> Detections:
        bases = Peaks.of(heads["hm"])
        off, obb, kp = (bases.pick(heads[name]) for name in ("off", "obb", "kp"))
        return assemble(bases, off, obb, kp, heads["kphm"])

    def heads_for_export(self, images: Tensor) -> Maps:
        """Leaves the deformable heads to the decoder, which computes them only at its peaks."""
        _, high = self.extract(images)
        for layer in self.neck:
            high = layer.everywhere(high) if isinstance(layer, DeformableConv) else layer(high)
        return {"hm": self.hm(high), "kphm": self.kphm(high), "high": high}

    def decode_for_export(self, heads: Maps) -> Detections:
        bases, high = Peaks.of(heads["hm"]), heads["high"]
        off = self.off(bases.pick(high).transpose(1, 2)[..., None])[..., 0].transpose(1, 2)
        obb, kp = (head.at(high, bases.cell[:, 0]) for head in (self.obb, self.kp))
        return assemble(bases, off, obb, kp, heads["kphm"])


def _upsampling_stage(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        DeformableConv(inputs, outputs, 3, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
        nn.ConvTranspose2d(outputs, outputs, 4, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def _plain_head(channels: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels, channels, 1), nn.ReLU(), nn.Conv2d(channels, outputs, 1)
    )


def _init_small_weights(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d):
        nn.init.normal_(layer.weight, std=0.001)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


def _focal_loss(logits: Tensor, target: Tensor, ignored: Tensor) -> Tensor:
    heat, peak = logits.sigmoid(), target == 1
    positive_loss = (1 - heat) ** 2 * functional.softplus(-logits)
    negative_loss = (1 - ignored) * (1 - target) ** 4 * heat**2 * functional.softplus(logits)
    return torch.where(peak, positive_loss, negative_loss).sum() / peak.sum().clamp(min=1)
