"""Multi-level attention-based adversarial discriminators (Tzouras et al., SCIA 2025)."""

from rumex_training import recipe
from rumex_training.adaptation.methods.adversary import Adversary
from rumex_training.adaptation.methods.discriminators import (
    CellClassifier,
    PatchClassifier,
    cross_entropy,
    least_squares,
)
from rumex_training.network import LeafNetwork
from rumex_training.training.objective import Losses, Objective, Step


class Maad(Objective):
    def __init__(self, network: LeafNetwork, settings: recipe.MaadSettings) -> None:
        super().__init__()
        self.settings, self.rate = settings, settings.rate
        parts = {"attention": settings.attention, "reversal": settings.reversal}
        high = PatchClassifier(network.high_channels, settings.high_width)
        low = CellClassifier(network.low_channels, settings.low_width)
        self.haad = Adversary(high, cross_entropy, **parts)
        self.laad = Adversary(low, least_squares, **parts)

    def forward(self, step: Step) -> Losses:
        judged, losses = slice(self.settings.crops), {}
        source, field = step.source.rows(judged), step.field.rows(judged)
        if self.settings.high:
            losses["haad"] = self.settings.high * self.haad(source.high, field.high, step)
        if self.settings.low:
            losses["laad"] = self.settings.low * self.laad(source.low, field.low, step)
        return losses
