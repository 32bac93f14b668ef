"""Fits the probe that tells dock from its look-alikes in any field."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from rumex_perception.arrays import Bools, Floats
from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.plants import Plant
from rumex_perception.species.crops import LeafCrops
from rumex_perception.species.second_look import FAINTEST_PLANT
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.recipe import AugmentationSettings
from rumex_training.training.augmentation import recolor, softened

_AUGMENTATION = AugmentationSettings(shadows=0.3, haze=0.05, compressed=0.3)
_PLANTS_A_PICTURE = 3
_SAME_LEAF = 0.4  # the most leaf lengths between the centres of a leaf and its label
_RIDGE = 2e-3


def plant_examples(
    detector: Detector, pictures: Iterable[LabelledImage], rng: Generator
) -> Iterator[tuple[LeafCrops, bool]]:
    """The plants that the first look finds in augmented pictures, and whether each is dock."""
    for picture in pictures:
        image = picture.read()
        image = softened(rng, image) if rng.random() < _AUGMENTATION.soft else image
        image = np.ascontiguousarray(recolor(rng, image, _AUGMENTATION))
        found = detector.first_look(Reduced(image)).rosettes
        for plant in [each for each in found if each.score > FAINTEST_PLANT][:_PLANTS_A_PICTURE]:
            if (is_dock := _is_dock(plant, picture.labels)) is not None:
                yield LeafCrops.of(image, plant.members), is_dock


def fit_direction(embeddings: Floats, is_dock: Bools) -> tuple[Floats, float]:
    """A ridge logistic regression in which both classes weigh the same, and its bias."""
    signs = np.where(is_dock, 1.0, -1.0)
    weights = 0.5 / np.where(is_dock, is_dock.sum(), (~is_dock).sum())
    rows = np.column_stack([embeddings, np.ones(len(embeddings))]) * signs[:, None]
    ridge = np.append(np.full(embeddings.shape[1], _RIDGE), 0)

    def loss_and_gradient(direction: Floats) -> tuple[float, Floats]:
        margins = rows @ direction
        loss = ridge @ direction**2 / 2 - weights @ log_expit(margins)
        return loss, ridge * direction - (weights * expit(-margins)) @ rows

    fitted = minimize(loss_and_gradient, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x
    return fitted[:-1], float(fitted[-1])


def _is_dock(plant: Plant, labels: Labels) -> bool | None:
    """None if its best leaves are a mix, or lie where the labels don't tell."""
    best = LeafCrops.best_of(plant.members)
    apart = np.linalg.norm(best.center[:, None] - labels.leaves.center, axis=2)
    on_dock = (apart < _SAME_LEAF * labels.leaves.length).any(axis=1)
    if on_dock.all():
        return True
    return None if on_dock.any() or labels.docks else False
