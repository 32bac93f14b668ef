"""Fits the probe that tells dock from its look-alikes in any field."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rumex_perception.arrays import Bools, Floats
from rumex_perception.detector import Detector
from rumex_perception.imaging.resampling import rescale
from rumex_perception.plants import Plant, find_plants
from rumex_perception.rosettes import pooled
from rumex_perception.species.crops import LeafCrops
from rumex_perception.species.encoder import Look
from rumex_perception.species.probe import LARGE_LEAF, LinearProbe, Probe, packed
from rumex_perception.species.second_look import FAINTEST_LEAF, FAINTEST_PLANT
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.recipe import AugmentationSettings
from rumex_training.training.augmentation import recolor, softened

_AUGMENTATION = AugmentationSettings(shadows=0.3, haze=0.05, compressed=0.3)
_DISTANT_SHARE, _DISTANT_SCALES = 0.3, (0.45, 0.8)  # pictures that are shown as if from far away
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


_SMALL_LEAVES = _Calibration((0, LARGE_LEAF), 1e-3, gain=1.0, shift=0.4, most=0.0)
_LARGE_LEAVES = _Calibration((40, math.inf), 5e-4, gain=0.7, shift=-0.4, most=0.5)


def plant_examples(
    detector: Detector, pictures: Iterable[LabelledImage], rng: Generator
) -> Iterator[tuple[LeafCrops, bool]]:
    """The plants that are found in augmented pictures, and whether each is dock.

    The detector should ignore species, or it would miss the look-alikes that have most to teach.
    """
    for picture in pictures:
        image, labels = picture.read(), picture.labels
        if rng.random() < _DISTANT_SHARE:
            scale = rng.uniform(*_DISTANT_SCALES)
            image, labels = rescale(image, scale), labels.transformed(scale * np.eye(2, 3))
        image = softened(rng, image) if rng.random() < _AUGMENTATION.soft else image
        image = np.ascontiguousarray(recolor(rng, image, _AUGMENTATION))
        found = find_plants(pooled(detector.detect(image).above(FAINTEST_LEAF)))
        for plant in [each for each in found if each.score > FAINTEST_PLANT][:_PLANTS_A_PICTURE]:
            if (is_dock := _is_dock(plant, labels)) is not None:
                yield LeafCrops.of(image, plant.members), is_dock


def fit_probe(encoder: bytes, looks: Sequence[Look], is_dock: Bools) -> Probe:
    """`encoder` is the graph that gave the looks."""
    embeddings, lengths = (np.array(column) for column in zip(*looks, strict=True))

    def fitted(calibration: _Calibration) -> LinearProbe:
        (shortest, longest), ridge, gain, shift, most = calibration
        rows = (shortest < lengths) & (lengths < longest)
        direction, bias = _regression(embeddings[rows], is_dock[rows], ridge)
        return LinearProbe(direction=packed(gain * direction), bias=gain * bias + shift, most=most)

    return Probe(
        encoder=hashlib.sha256(encoder).hexdigest(),
        small_leaves=fitted(_SMALL_LEAVES),
        large_leaves=fitted(_LARGE_LEAVES),
    )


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
