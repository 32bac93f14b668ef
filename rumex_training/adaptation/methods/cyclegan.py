"""CycleGAN (Zhu et al., 2017): trains on patches, then restyles source images as the field."""

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss

from rumex_training import recipe
from rumex_training.adaptation.methods.discriminators import held_still, least_squares
from rumex_training.network.base import as_input
from rumex_training.training.batches import Batch
from rumex_training.training.objective import Losses, Objective

_REAL, _FAKE = 1.0, 0.0
_PATCHES = 2  # per domain and step


class CycleGan(Objective):
    betas = (0.5, 0.999)
    reads_features = False

    def __init__(self, settings: recipe.CycleGanSettings) -> None:
        super().__init__()
        self.settings, self.rate, self.pretrain_fraction = settings, settings.rate, settings.share
        self.to_field, self.to_source = Generator(settings), Generator(settings)
        self.field_critic, self.source_critic = _critic(settings.width), _critic(settings.width)

    def pretrain(self, batch: Batch) -> Losses:
        source, field = self._patches(batch.source), self._patches(batch.field)
        source_losses = self._direction_losses(
            source, field, self.to_field, self.to_source, self.field_critic
        )
        field_losses = self._direction_losses(
            field, source, self.to_source, self.to_field, self.source_critic
        )
        return {name: source_losses[name] + field_losses[name] for name in source_losses}

    @torch.no_grad()
    def restyle(self, source: Tensor) -> Tensor:
        return (self.to_field(source / 127.5 - 1).clamp(-1, 1) + 1) * 127.5

    def _direction_losses(
        self,
        real: Tensor,
        real_target: Tensor,
        forward: nn.Module,
        inverse: nn.Module,
        critic: nn.Module,
    ) -> Losses:
        fake = forward(real)
        with held_still(critic):
            generator_loss = least_squares(critic(fake), _REAL)
        loss_on_real = least_squares(critic(real_target), _REAL)
        loss_on_fake = least_squares(critic(fake.detach()), _FAKE)
        return {
            "generator": generator_loss,
            "critic": (loss_on_real + loss_on_fake) / 2,
            "cycle": self.settings.cycle * l1_loss(inverse(fake), real),
            "identity": self.settings.identity * l1_loss(forward(real_target), real_target),
        }

    def _patches(self, images: Tensor) -> Tensor:
        """Takes centre patches, which are random since the images are random crops already."""
        start = max(images.shape[1] - self.settings.patch, 0) // 2
        middle = slice(start, start + self.settings.patch)
        return as_input(images[:_PATCHES, middle, middle]) / 127.5 - 1


class Generator(nn.Module):
    """Adds a residual to the image. It starts at zero, so labels stay valid in a short run."""

    def __init__(self, settings: recipe.CycleGanSettings) -> None:
        super().__init__()
        width = settings.width
        last = nn.Conv2d(width, 3, 7, padding=3, padding_mode="reflect")
        for weights in last.parameters():
            nn.init.zeros_(weights)
        self.change = nn.Sequential(
            *_normed(nn.Conv2d(3, width, 7, padding=3, padding_mode="reflect")),
            *_normed(nn.Conv2d(width, 2 * width, 3, 2, 1)),
            *_normed(nn.Conv2d(2 * width, 4 * width, 3, 2, 1)),
            *(_Residual(4 * width) for _ in range(settings.blocks)),
            *_normed(nn.ConvTranspose2d(4 * width, 2 * width, 4, 2, 1)),
            *_normed(nn.ConvTranspose2d(2 * width, width, 4, 2, 1)),
            last,
            nn.Tanh(),
        )

    def forward(self, images: Tensor) -> Tensor:
        return images + self.change(images)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        first, second = (_normed(nn.Conv2d(channels, channels, 3, padding=1)) for _ in range(2))
        self.layers = nn.Sequential(*first, *second[:-1])

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


def _critic(width: int) -> nn.Module:
    """A PatchGAN discriminator with a receptive field of 70 pixels."""
    return nn.Sequential(
        nn.Conv2d(3, width, 4, 2, 1),
        nn.LeakyReLU(0.2),
        *_normed(nn.Conv2d(width, 2 * width, 4, 2, 1), slope=0.2),
        *_normed(nn.Conv2d(2 * width, 4 * width, 4, 2, 1), slope=0.2),
        *_normed(nn.Conv2d(4 * width, 8 * width, 4, 1, 1), slope=0.2),
        nn.Conv2d(8 * width, 1, 4, 1, 1),
    )


def _normed(layer: nn.Conv2d | nn.ConvTranspose2d, slope: float = 0.0) -> list[nn.Module]:
    instance_norm = nn.GroupNorm(layer.out_channels, layer.out_channels)
    return [layer, instance_norm, nn.LeakyReLU(slope)]
