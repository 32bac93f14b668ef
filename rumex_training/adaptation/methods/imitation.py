"""Distillation on every crop: the student learns the foundation teacher's maps and features.

Unlike pseudo-labels, these soft targets also cover leaves that the teacher is unsure of. Without a
GPU this takes days.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from rumex_training.network import LeafNetwork
from rumex_training.network.base import FLIPS, Maps, as_input
from rumex_training.network.fast.heads import CenterNetwork
from rumex_training.network.fast.targets import as_targets
from rumex_training.network.foundation.backbone import WIDTH, Dino
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.recipe import Recipe
from rumex_training.training.objective import Losses, Objective, Step


class Imitation(Objective):
    rate = 1e-3
    reads_features = False

    def __init__(self, student: LeafNetwork, teacher: FoundationNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.teacher, self.settings = teacher, recipe.foundation
        self.all_flips = recipe.augmentation.all_flips
        self.to_tokens = nn.Sequential(
            nn.Conv2d(student.high_channels, WIDTH, 2, stride=2),
            nn.ReLU(),
            nn.Conv2d(WIDTH, WIDTH, 1),
        )

    def forward(self, step: Step) -> Losses:
        tokens, targets = self._teacher_on(step.batch.source)
        heads = {name: head for name, head in step.source.heads.items() if name in targets}
        terms = torch.stack(list(step.network.loss(heads, targets).values()))
        losses = {"imitation": self.settings.imitation * terms.sum()}
        if self.settings.alignment:
            similarity = cosine_similarity(self.to_tokens(step.source.high).float(), tokens)
            losses["alignment"] = self.settings.alignment * (1 - similarity.mean())
        return losses

    @torch.no_grad()
    def _teacher_on(self, crops: Tensor) -> tuple[Tensor, Maps]:
        """Returns the teacher's last-block tokens, and its maps as targets.

        With `all_flips` the teacher runs on the unflipped crops only, and its outputs are flipped.
        """
        teacher_crops = crops[: len(crops) // len(FLIPS)] if self.all_flips else crops
        features = self.teacher.features(as_input(teacher_crops))
        tokens = features[:, Dino.channels - WIDTH : Dino.channels]
        tokens = tokens - tokens.mean(dim=(0, 2, 3), keepdim=True)
        targets = as_targets(self.teacher.head(features).heads)
        return CenterNetwork.in_all_flips(tokens, targets) if self.all_flips else (tokens, targets)
