"""Finds field plants that resemble the user's --not-dock examples, to relabel as other weeds.

Each leaf is cropped along its axis and embedded by DINOv2. A linear probe is fitted to separate the
examples from the field's leaves, and field plants that still fall on the examples' side are other
weeds. Examples from another place separate easily, and so relabel nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from rumex_perception.arrays import Bools, Floats, RgbImage, size_of
from rumex_perception.imaging.resampling import warp
from rumex_perception.leaves import Leaves
from rumex_perception.plants import find_plants
from rumex_training.adaptation.labeller import Labeller
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.network.base import as_input
from rumex_training.network.foundation.backbone import Dino

_CROP_SIDE = 96
_FILL = 0.7  # the fraction of the crop's side that the leaf's length fills
_MAX_PICTURES, _MAX_LEAVES = 40, 8  # pictures per kind of example; leaves per picture
_MIN_LEAF_SCORE = 0.3
_LEAVES_PER_PLANT = 3
_RIDGE = 0.03  # keeps the probe from memorising the field's leaves
_SAME_SPECIES = 0.82  # a cosine similarity that different species rarely reach


def find_look_alikes(
    dino: Dino,
    labeller: Labeller,
    field: Sequence[tuple[RgbImage, Leaves]],
    not_dock: Sequence[LabelledImage],
    dock: Sequence[LabelledImage],
    pixels: int,
) -> list[Bools]:
    """For each frame, a mask of the leaves that belong to a plant which is not dock."""
    alike = [np.zeros(len(leaves), bool) for _, leaves in field]
    weeds, docks = (_embed_all(dino, labeller, each, pixels) for each in (not_dock, dock))
    plants = [
        (frame, rows, _embed(dino, image, _best(leaves[rows], _LEAVES_PER_PLANT)))
        for frame, (image, leaves) in enumerate(field if weeds else ())
        for rows in (list(plant.leaves) for plant in find_plants(leaves))
    ]
    if not plants:
        return alike
    weed_embeddings = np.concatenate(weeds)
    field_embeddings = np.concatenate([each for *_, each in plants])
    others = [field_embeddings, np.concatenate(docks)] if docks else [field_embeddings]
    weed_score = _fit_probe(weed_embeddings, others)
    for frame, rows, embedded in plants:
        similarity = (embedded @ weed_embeddings.T).max(axis=1).mean()
        alike[frame][rows] = weed_score(embedded).mean() > 0 or similarity > _SAME_SPECIES
    return alike


def _fit_probe(weeds: Floats, others: Sequence[Floats]) -> Callable[[Floats], Floats]:
    """Fits a ridge regression to 1 for weeds and -1 for the rest, with the classes balanced."""
    classes = [(weeds, 0.5), *((each, -0.5 / len(others)) for each in others)]
    signed = np.concatenate([np.full(len(rows), share / len(rows)) for rows, share in classes])
    rows, weights = np.concatenate([weeds, *others]), np.abs(signed)
    mean = weights @ rows
    centred = rows - mean
    scatter = (centred.T * weights) @ centred + _RIDGE * np.eye(len(mean))
    direction = np.linalg.solve(scatter, signed @ centred)
    return lambda embedded: (embedded - mean) @ direction


def _best(leaves: Leaves, count: int) -> Leaves:
    return leaves[np.argsort(-leaves.score)[:count]]


def as_other_weeds(labels: Labels, alike: Bools) -> Labels:
    outlines = tuple(each for each, weed in zip(labels.outlines, alike, strict=True) if not weed)
    weeds = labels.other_weeds + tuple(labels.leaves.corners[alike])
    leaves, difficult = labels.leaves[~alike], labels.difficult[~alike]
    return replace(labels, leaves=leaves, difficult=difficult, outlines=outlines, other_weeds=weeds)


def _embed_all(
    dino: Dino, labeller: Labeller, examples: Sequence[LabelledImage], pixels: int
) -> list[Floats]:
    embedded = []
    for example in examples[:: max(-(-len(examples) // _MAX_PICTURES), 1)]:
        image, leaves = example.read(), example.labels.counted
        if not len(leaves):
            scale = min(float(np.sqrt(pixels / np.prod(size_of(image)))), 1)
            leaves = labeller.of_any_species().find(image, scale).above(_MIN_LEAF_SCORE)
        if len(leaves):
            embedded.append(_embed(dino, image, _best(leaves, _MAX_LEAVES)))
    return embedded


@torch.no_grad()
def _embed(dino: Dino, image: RgbImage, leaves: Leaves) -> Floats:
    crops = []
    for center, axes, length in zip(leaves.center, leaves.axes, leaves.length, strict=True):
        linear = axes * _FILL * _CROP_SIDE / max(length, 1)
        matrix = np.column_stack([linear, _CROP_SIDE / 2 - linear @ center])
        crops.append(warp(image, matrix, (_CROP_SIDE, _CROP_SIDE)))
    batch = torch.from_numpy(np.stack(crops)).to(next(dino.parameters()).device)
    return dino.embed(as_input(batch)).cpu().numpy()
