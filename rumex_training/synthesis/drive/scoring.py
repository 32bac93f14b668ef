"""How near the plants that a localizer or a survey lists are to a drive's true roots."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Floats
from rumex_perception.poses import inverse, transform_points
from rumex_training.synthesis.drive.gnss import EARTH
from rumex_training.synthesis.drive.localizing import Report
from rumex_training.synthesis.drive.simulation import SimulatedDrive

COVERING = 5.99  # the squared Mahalanobis distance that holds 95% of a Gaussian in the plane


class DriveScore(NamedTuple):
    ids: list[int]  # how many ids each root had
    errors: Floats  # metres, for each plant in each report
    distances: Floats  # squared Mahalanobis distances; right covariances give a median of 1.39

    @property
    def covered(self) -> float:
        """The share of the errors that lie in their 95% ellipse."""
        return float(np.mean(self.distances < COVERING)) if len(self.distances) else 0.0


class SurveyScore(NamedTuple):
    errors: Floats  # metres from each plant to the nearest root
    nearest: NDArray[np.intp]  # the row of that root
    times: NDArray[np.intp]  # how often each root was listed


def score(drive: SimulatedDrive, reports: Iterable[Report]) -> DriveScore:
    """Every report counts. An id belongs to the root that it was nearest to when first listed."""
    roots = drive.pasture.places
    root_of: dict[Any, int] = {}
    errors, distances = [], []
    for frame, plants in reports:
        truth = transform_points(frame.pose @ inverse(drive.pose(frame.time)), roots)
        for plant_id, (position, covariance) in plants.items():
            offsets = (truth - position)[:, :2]
            offset = offsets[root_of.setdefault(plant_id, np.linalg.norm(offsets, axis=1).argmin())]
            errors.append(np.linalg.norm(offset))
            distances.append(offset @ np.linalg.solve(covariance[:2, :2], offset))
    ids = np.bincount(list(root_of.values()), minlength=len(roots)).tolist()
    return DriveScore(ids, np.array(errors), np.array(distances))


def read_plants(survey: Path) -> list[dict[str, str]]:
    """The rows of plants.csv in a survey's folder."""
    with (survey / "plants.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def score_survey(drive: SimulatedDrive, plants: Iterable[dict[str, str]]) -> SurveyScore:
    """Every row of plants.csv counts, against the nearest root."""
    found = np.reshape([(float(p["longitude"]), float(p["latitude"])) for p in plants], (-1, 2))
    roots = drive.gnss.degrees(drive.pasture.places)
    here, there = np.broadcast_arrays(found[:, None], roots)
    apart = EARTH.inv(here[..., 0], here[..., 1], there[..., 0], there[..., 1])[2]
    nearest = apart.argmin(axis=1)
    return SurveyScore(apart.min(axis=1), nearest, np.bincount(nearest, minlength=len(roots)))
