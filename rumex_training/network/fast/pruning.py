"""Prunes MobileNetV4 to what a detector needs, keeping what it learnt on ImageNet.

Many channels of its costliest layers are redundant. Those that best predict the others are kept,
and the next layer is refitted to them by least squares (an interpolative decomposition).
"""

from typing import Any

import numpy as np
import scipy.linalg
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from rumex_training.network.base import as_input
from rumex_training.synthesis import draw_scene

_STEM_CHANNELS, _STRIDE8_CHANNELS = 16, 64
# The channels to keep, by (stage, block).
_EXPANDED_CHANNELS = {(2, 0): 128, (2, 5): 192, (3, 0): 320, (3, 1): 384, (3, 2): 384}
# The fourth stage keeps this many of its 6 blocks. The fifth stage is dropped, since it only widens
# the features for ImageNet's classifier.
_DEEPEST_BLOCKS = 4


@torch.no_grad()
def slimmed(backbone: Any, pretrained: bool) -> tuple[nn.Sequential, nn.ModuleList]:
    """The stem, which takes RGB from 0 to 255, and the stages of strides 4 to 32."""
    backbone.eval()
    stem, stages = nn.Sequential(backbone.conv_stem, backbone.bn1), backbone.blocks
    mean, deviation = (
        255 * torch.tensor([IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD])[..., None, None]
    )
    backbone.conv_stem.weight /= deviation
    backbone.bn1.running_mean += (backbone.conv_stem.weight * mean).sum(dim=(1, 2, 3))

    pictures = _sample_pictures() if pretrained else torch.rand(2, 3, 64, 64) * 255
    _prune([(backbone.conv_stem, backbone.bn1)], stages[0][0], pictures, _STEM_CHANNELS)
    widening, narrowing = stages[1]
    features = stages[0](stem(pictures))
    _prune([(widening.conv, widening.bn1)], narrowing, features, _STRIDE8_CHANNELS)
    features = stages[1](features)
    for stage in (2, 3):
        for number, block in enumerate(stages[stage]):
            if count := _EXPANDED_CHANNELS.get((stage, number)):
                parts = [part for part in (block.pw_exp, block.dw_mid) if hasattr(part, "conv")]
                expanding = [(part.conv, part.bn) for part in parts]
                _prune(expanding, block.pw_proj, block.dw_start(features), count)
            features = block(features)
    return stem.train(), nn.ModuleList([*stages[:3], stages[3][:_DEEPEST_BLOCKS]]).train()


def _prune(layers: list[tuple[nn.Conv2d, Any]], after: Any, inputs: Tensor, count: int) -> None:
    """Keeps `count` channels of a convolution, and of any depthwise one that follows it.

    `layers` pairs each convolution with its batch norm. `after` is the block that reads their
    output.
    """
    after_norm = after.bn1 if hasattr(after, "bn1") else after.bn
    for layer, norm in layers:
        inputs = norm(layer(inputs))
    features = inputs.movedim(1, -1).flatten(0, -2).double()
    means, covariance = features.mean(dim=0), features.T.cov()
    next_weights = (after.conv.weight / after_norm.running_var.sqrt()[:, None, None, None]).movedim(
        1, 0
    )
    importance = next_weights.flatten(1).norm(dim=1)
    rows = slice(None, None, max(len(features) // 4096, 1))
    _, order = scipy.linalg.qr(
        ((features - means) * importance)[rows].numpy(), mode="r", pivoting=True
    )
    kept = torch.from_numpy(order[:count]).long()
    ridge = 1e-3 * covariance.diagonal().mean() * torch.eye(count)
    mixing = torch.linalg.solve(covariance[kept][:, kept] + ridge, covariance[kept])
    mean_residual = (means - means[kept] @ mixing).float()

    after_norm.running_mean -= torch.einsum("oihw,i->o", after.conv.weight, mean_residual)
    after.conv.weight = nn.Parameter(
        torch.einsum("oihw,ki->okhw", after.conv.weight, mixing.float())
    )
    after.conv.in_channels = count
    for layer, norm in layers:
        layer.weight = nn.Parameter(layer.weight[kept])
        norm.weight, norm.bias = nn.Parameter(norm.weight[kept]), nn.Parameter(norm.bias[kept])
        norm.running_mean, norm.running_var = norm.running_mean[kept], norm.running_var[kept]
        layer.out_channels = norm.num_features = count
        if layer.groups > 1:
            layer.in_channels = layer.groups = count


def _sample_pictures() -> Tensor:
    rng = np.random.default_rng(0)
    scenes = np.stack([draw_scene(rng, (256, 256), leaf_length=80)[0] for _ in range(32)])
    color_casts = rng.lognormal(0.1, 0.25, (len(scenes), 1, 1, 3))
    return as_input(torch.from_numpy((scenes * color_casts).clip(0, 255)))
