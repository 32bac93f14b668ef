"""How an adaptation method takes part in a training step."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from rumex_training.labels.labels import Labels
from rumex_training.network.base import LeafNetwork, Prediction
from rumex_training.training.batches import Batch

Losses = dict[str, Tensor]


@dataclass(frozen=True)
class Step:
    index: int
    progress: float
    batch: Batch
    source: Prediction
    field: Prediction
    network: LeafNetwork
    ema: LeafNetwork


class Objective(nn.Module):
    """An extra loss. Any networks in it have their own learning rate, and are not exported."""

    rate = 0.0
    betas = (0.9, 0.999)
    # the fraction of the run spent in `pretrain`, before the detector learns
    pretrain_fraction = 0.0
    reads_features = True  # whether field frames have to pass through the detector
    grass = 0.0  # the largest fraction of a crop to hide under drawn grass
    # If these are given, one per field frame, batches include `field_targets`.
    pseudo_labels: Sequence[Labels] = ()

    def forward(self, step: Step) -> Losses:
        """Weighted terms that join the detection loss."""
        return {}

    def pretrain(self, batch: Batch) -> Losses:
        """The whole loss of a step within `pretrain_fraction`."""
        return {}

    def restyle(self, source: Tensor) -> Tensor:
        """The labelled images as the detector should see them."""
        return source
