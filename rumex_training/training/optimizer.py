"""Builds the optimizer and its parameter groups."""

from collections.abc import Sequence
from typing import Any

import torch

from rumex_training import recipe
from rumex_training.network.base import LeafNetwork
from rumex_training.training.muon import Muon
from rumex_training.training.objective import Objective

_KINDS = {"muon": Muon, "adamw": torch.optim.AdamW, "adam": torch.optim.Adam}


def build_optimizer(
    network: LeafNetwork, objectives: Sequence[Objective], settings: recipe.OptimizerSettings
) -> torch.optim.Optimizer:
    """The detector's groups are marked `scheduled`; each objective keeps a rate of its own."""
    weights = [w for w in network.parameters() if w.requires_grad]
    mixing = [w for w in weights if _mixes_channels(w)]
    # Biases, scales and depthwise filters decay only under plain Adam, as published.
    others = [w for w in weights if not _mixes_channels(w)]
    decay = settings.weight_decay if settings.name == "adam" else 0.0
    groups: list[dict[str, Any]] = [
        {"params": mixing, "scheduled": True, "orthogonal": True},
        {"params": others, "scheduled": True, "weight_decay": decay},
    ]
    for objective in objectives:
        own = {"lr": objective.rate, "betas": objective.betas, "weight_decay": 0.0}
        groups.append({"params": list(objective.parameters()), "scheduled": False, **own})
    return _KINDS[settings.name](
        groups, lr=settings.rate, weight_decay=settings.weight_decay, foreach=True
    )


def _mixes_channels(weights: torch.Tensor) -> bool:
    """Whether this is a dense layer's or convolution's weight. 3D weights are LoRA stacks."""
    return weights.ndim in (2, 4) and weights.shape[1] > 1
