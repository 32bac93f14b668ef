"""The `fast` network's loss."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from rumex_training.network.base import Maps
from rumex_training.network.fast.layout import BASE_MARK, LEAF_HEADS, SHIFT_UNIT, UNIT_LENGTH


def loss(heads: Maps, targets: Maps) -> dict[str, Tensor]:
    # Cells are weighted instead of masked, since boolean indexing forces a GPU synchronisation.
    weight = targets["weight"][:, 0]
    leaf_weight = weight / weight.sum().clamp(min=1)

    def per_leaf(errors: Tensor) -> Tensor:
        return (errors * leaf_weight).sum()

    errors = {name: (heads[name].float() - targets[name]).abs() for name in LEAF_HEADS}
    extent = UNIT_LENGTH * targets["size"].mean(dim=1).exp()
    alignment = (heads["heading"].float() * targets["heading"]).sum(dim=1)
    vote_errors = (heads["vote"].float() - targets["vote"]).abs().unflatten(1, (-1, 2)).sum(dim=2)
    voters = targets["mark"] * (targets["mark"] > 0.1)
    at_base = voters[:, BASE_MARK, None]
    at_stem = at_base * targets["stem"]
    stem_errors = binary_cross_entropy_with_logits(
        heads["stem"].float(), targets["stem"], reduction="none"
    )
    stalk_errors = (heads["stalk"].float() - targets["stalk"]).abs().mean(dim=1, keepdim=True)
    counted, species = targets["counted"], {}
    if "dock" in heads:  # without the species head, other weeds count as background
        counted, species = (
            counted * (1 - targets["other_weed"]),
            {"dock": _species_loss(heads, targets)},
        )
    return species | {
        "heat": 3 * _quality_focal(heads["heat"], targets["heat"], counted),
        "shift": 3 * per_leaf(errors["shift"].sum(dim=1) * SHIFT_UNIT / extent),
        "size": 1.5 * per_leaf(errors["size"].sum(dim=1)),
        "axis": per_leaf(errors["axis"].sum(dim=1)),
        "heading": per_leaf(softplus(-2 * alignment)),
        "bend": 6 * per_leaf(errors["bend"].mean(dim=1)),
        "stem": _mean_by_channel(stem_errors * at_base, at_base),
        "stalk": _mean_by_channel(stalk_errors * at_stem, at_stem),
        "mark": 2 * _quality_focal(heads["mark"], targets["mark"], counted),
        "vote": 0.8 * _mean_by_channel(vote_errors * voters, voters),
    }


def _species_loss(heads: Maps, targets: Maps) -> Tensor:
    """The species loss. Other weeds have no leaf labels, so predicted heat weights their cells."""
    logits, dock = heads["dock"].float(), targets["dock"]
    other = targets["other_weed"] * (heads["heat"].detach().float().sigmoid() ** 2 + 0.002)
    false_negative, false_positive = softplus(-logits) * dock, softplus(logits) * other
    return (
        _mean_by_channel(false_negative, dock)
        + _mean_by_channel(false_positive, other, min_mass=1.0) / 2
    )


def _quality_focal(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    """Quality focal loss (Li et al., 2020): cross-entropy scaled by the squared error."""
    logits = logits.float()
    entropy = binary_cross_entropy_with_logits(logits, target, reduction="none")
    return _mean_by_channel(entropy * (logits.sigmoid() - target) ** 2 * counted, target)


def _mean_by_channel(errors: Tensor, mass: Tensor, min_mass: float = 4.0) -> Tensor:
    # The floor keeps a batch with few leaves from getting a much larger loss than the others.
    totals = mass.sum(dim=(0, 2, 3)).clamp(min=min_mass * len(mass))
    return torch.mean(errors.sum(dim=(0, 2, 3)) / totals)
