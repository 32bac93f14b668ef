"""Mixed precision, which makes a step nearly twice as fast on a processor that has bfloat16."""

import torch
from torch import Tensor, nn


def has_bfloat16(device_type: str) -> bool:
    """Whether the hardware supports bfloat16 natively. Emulated, it is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


class Float32Depthwise(nn.Conv2d):
    """CPUs have no fast kernel for a depthwise filter's gradient in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


def keep_depthwise_in_float32(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Conv2d and module.groups > 1:
            module.__class__ = Float32Depthwise
