"""DINOv2, which is too large to ship and is kept in the Hugging Face cache."""

from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torch.nn.functional import interpolate

from rumex_training.network.hub import downloaded_weights
from rumex_training.network.precision import has_bfloat16

BACKBONE = "vit_small_patch14_reg4_dinov2.lvd142m"
STRIDE = 16  # Images are downscaled so that one 14-pixel patch covers this many of their pixels.
WIDTH = 384  # channels of a token

_PATCH, _DEPTH = 14, 12
_BLOCKS = (4, 8, 11)  # early blocks carry edges, and late ones semantics
# The layers that LoRA tunes, each with its output and input size in multiples of WIDTH.
_TUNED = {"attn.qkv": (3, 1), "attn.proj": (1, 1), "mlp.fc1": (4, 1), "mlp.fc2": (1, 4)}
_RANK = 8
_TUNING_SCALE = 0.3  # lets LoRA's weights share the head's learning rate


class Dino(nn.Module):
    channels = WIDTH * len(_BLOCKS)

    def __init__(self) -> None:
        super().__init__()
        source = {"file": downloaded_weights(BACKBONE)}
        self.transformer: Any = timm.create_model(
            BACKBONE, pretrained=True, pretrained_cfg_overlay=source, dynamic_img_size=True
        )

    def forward(self, images: Tensor) -> Tensor:
        """A map of tokens from RGB images, 0 to 255."""
        size = [side * _PATCH // STRIDE for side in images.shape[2:]]
        shrunk = interpolate(standardized(images), size, mode="bilinear", antialias=True)
        device = images.device.type
        for block in self.transformer.blocks:
            # On a CPU in bfloat16, fused attention takes twice as long as unfused.
            block.attn.fused_attn = device != "cpu" or not has_bfloat16(device)
        with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device)):
            blocks = self.transformer.forward_intermediates(
                shrunk, indices=_BLOCKS, norm=True, intermediates_only=True
            )
        return torch.cat(blocks, dim=1).float()


class Tuning(nn.Module):
    """Low-rank changes to DINOv2's layers (LoRA; Hu et al., 2022), small enough to ship."""

    def __init__(self) -> None:
        super().__init__()
        self.up = nn.ParameterList(
            torch.zeros(_DEPTH, outputs * WIDTH, _RANK) for outputs, _ in _TUNED.values()
        )
        self.down = nn.ParameterList(
            torch.randn(_DEPTH, _RANK, inputs * WIDTH) / (inputs * WIDTH) ** 0.5
            for _, inputs in _TUNED.values()
        )

    def forward(self, dino: Dino, images: Tensor) -> Tensor:
        """Runs `dino` with the low-rank changes added, without modifying its weights."""
        weights = {}
        with torch.autocast(images.device.type, enabled=False):
            for layer, up, down in zip(_TUNED, self.up, self.down, strict=True):
                for block, change in enumerate(_TUNING_SCALE * up @ down):
                    name = f"transformer.blocks.{block}.{layer}.weight"
                    weights[name] = dino.get_parameter(name) + change
        tokens: Tensor = torch.func.functional_call(dino, weights, images, tie_weights=False)
        return tokens


def standardized(images: Tensor) -> Tensor:
    statistics = 255 * images.new_tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])
    mean, deviation = statistics[..., None, None]
    return (images - mean) / deviation
