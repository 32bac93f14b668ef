"""Fits the probe that tells dock from its look-alikes in any field."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rumex_perception.arrays import Bools, Floats, RgbImage
from rumex_perception.detector import Detector
from rumex_perception.leaves import Leaves
from rumex_perception.plants import Plant, find_plants
from rumex_perception.rosettes import pooled
from rumex_perception.species.crops import LeafCrops
from rumex_perception.species.encoder import Encoder, Look, digest_of
from rumex_perception.species.probe import LinearProbe, Probe, packed
from rumex_perception.species.second_look import FAINTEST_LEAF, FAINTEST_PLANT
from rumex_training.labels.labels import Labels
from rumex_training.recipe import AugmentationSettings
from rumex_training.training.augmentation import recolor, softened

_AUGMENTATION = AugmentationSettings(shadows=0.3, haze=0.05, compressed=0.3)
_PLANTS_A_PICTURE = 3
_SURE = 0.55
_SAME_LEAF = 0.4  # the most leaf lengths between the centres of a leaf and its label


class _Calibration(NamedTuple):
    """Generated plants are easier than real ones, so a fit's log-odds need scaling and shifting.

    These numbers were chosen for plant recall and precision on the sets of docs/accuracy.md.
    """

    lengths: tuple[float, float]  # of the leaves that it is fitted to, in pixels
    ridge: float
    gain: float
    shift: float
    most: float


_SMALL_LEAVES = _Calibration((0, 50), 1e-3, gain=1.0, shift=0.0, most=0.8)
_LARGE_LEAVES = _Calibration((40, math.inf), 5e-4, gain=0.9, shift=-0.2, most=0.5)


Examples = tuple[Sequence[Look], Bools]  # looks, and which of their plants are dock


def looks_at(
    pictures: Iterable[tuple[RgbImage, Labels]],
    detector: Detector,
    encoder: Encoder,
    rng: Generator,
) -> Examples:
    """Looks at the plants that are found in augmented pictures.

    The detector should ignore species, or it would miss the look-alikes that have most to teach.
    """
    looks, verdicts = [], []
    for picture, labels in pictures:
        image = _augmented(rng, picture)
        found = find_plants(pooled(detector.detect(image).above(FAINTEST_LEAF)))
        for plant in [each for each in found if each.score > FAINTEST_PLANT][:_PLANTS_A_PICTURE]:
            if (is_dock := _is_dock(plant, labels)) is not None:
                looks.append(encoder.look(LeafCrops.of(image, plant.members)))
                verdicts.append(is_dock)
    return looks, np.array(verdicts)


def with_clutter(
    examples: Examples, clutter: Iterable[tuple[RgbImage, Leaves]], encoder: Encoder, rng: Generator
) -> Examples:
    looks, is_dock = examples
    more = [encoder.look(LeafCrops.of(_augmented(rng, image), box)) for image, box in clutter]
    return [*looks, *more], np.pad(is_dock, (0, len(more)))


def fit_probe(encoder: bytes, small_leaves: Examples, large_leaves: Examples) -> Probe:
    """`encoder` is the graph that gave the looks."""
    return Probe(
        encoder=digest_of(encoder),
        small_leaves=_fitted(*small_leaves, _SMALL_LEAVES),
        large_leaves=_fitted(*large_leaves, _LARGE_LEAVES),
    )


def _augmented(rng: Generator, picture: RgbImage) -> RgbImage:
    image = softened(rng, picture) if rng.random() < _AUGMENTATION.soft else picture
    return np.ascontiguousarray(recolor(rng, image, _AUGMENTATION))


def _fitted(looks: Sequence[Look], is_dock: Bools, calibration: _Calibration) -> LinearProbe:
    embeddings, lengths = (np.array(column) for column in zip(*looks, strict=True))
    (shortest, longest), ridge, gain, shift, most = calibration
    rows = (shortest < lengths) & (lengths < longest)
    direction, bias = _regression(embeddings[rows], is_dock[rows], ridge)
    return LinearProbe(direction=packed(gain * direction), bias=gain * bias + shift, most=most)


def _regression(embeddings: Floats, is_dock: Bools, penalty: float) -> tuple[Floats, float]:
    """A ridge logistic regression in which both classes weigh the same, and its bias."""
    signs = np.where(is_dock, 1.0, -1.0)
    weights = 0.5 / np.where(is_dock, is_dock.sum(), (~is_dock).sum())
    rows = np.column_stack([embeddings, np.ones(len(embeddings))]) * signs[:, None]
    ridge = np.append(np.full(embeddings.shape[1], penalty), 0)

    def loss_and_gradient(direction: Floats) -> tuple[float, Floats]:
        margins = rows @ direction
        loss = ridge @ direction**2 / 2 - weights @ log_expit(margins)
        return loss, ridge * direction - (weights * expit(-margins)) @ rows

    fitted = minimize(loss_and_gradient, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x
    return fitted[:-1], float(fitted[-1])


def _is_dock(plant: Plant, labels: Labels) -> bool | None:
    """None if its best leaves are a mix, or lie where the labels don't tell."""
    if labels.docks:  # a whole picture of dock, in which only a sure leaf is trusted
        return True if plant.score > _SURE else None
    best = LeafCrops.best_of(plant.members)
    apart = np.linalg.norm(best.center[:, None] - labels.leaves.center, axis=2)
    on_dock = (apart < _SAME_LEAF * labels.leaves.length).any(axis=1)
    if on_dock.all():
        return True
    return None if on_dock.any() else False
