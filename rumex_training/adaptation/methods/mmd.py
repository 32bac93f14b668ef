"""Maximum mean discrepancy between the two domains' high-level features."""

import torch
from torch import Tensor

from rumex_training import recipe
from rumex_training.training.objective import Losses, Objective, Step


class Mmd(Objective):
    def __init__(self, settings: recipe.MmdSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, step: Step) -> Losses:
        source, field = self._sample(step.source.high), self._sample(step.field.high)
        return {"mmd": self.settings.weight * squared_mmd(source, field)}

    def _sample(self, features: Tensor) -> Tensor:
        cells = features.permute(0, 2, 3, 1).flatten(0, 2)
        return cells[torch.randperm(len(cells), device=cells.device)[: self.settings.cells]]


def squared_mmd(first: Tensor, second: Tensor) -> Tensor:
    """Uses a Gaussian kernel whose bandwidth is the mean squared distance between the rows."""
    with torch.autocast(first.device.type, enabled=False):
        rows, split = torch.cat([first, second]).float(), len(first)
        norms = rows.square().sum(dim=1)
        squares = (norms[:, None] + norms - 2 * rows @ rows.T).clamp(min=0)
        kernel = torch.exp(-squares / squares.detach().mean().clamp(min=1e-12))
    within = kernel[:split, :split].mean() + kernel[split:, split:].mean()
    return within - 2 * kernel[:split, split:].mean()
