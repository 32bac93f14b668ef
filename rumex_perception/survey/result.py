"""What a survey found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from typing import Any

import numpy as np
from shapely import MultiPolygon

from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.review.verdicts import Reviewed
from rumex_perception.survey.sampling import SampledFrame

_HECTARE = 10_000  # square metres


@dataclass(frozen=True, eq=False)
class Survey:
    drives: Sequence[PlacedDrive]
    local_map: LocalMap | None  # None if places are in the odometry frame
    reviewed: Reviewed
    covered: MultiPolygon
    questions: Sequence[int]  # the rows of the plants whose marks would teach most
    frames: Sequence[SampledFrame]  # in which the user can look for missed docks
    has_learnt: bool  # from a review's marks

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row for every plant, including those that a mark or learning has removed."""
        plants = self.reviewed.plants
        positions = np.reshape([plant.position for plant in plants], (-1, 2))
        if self.local_map:
            degrees = self.local_map.to_degrees(positions).round(8).tolist()
            places = [{"latitude": north, "longitude": east} for east, north in degrees]
        else:
            places = [{"x": x, "y": y} for x, y in positions.round(3).tolist()]
        return [
            {
                "id": row + 1,
                **place,
                "deviation": round(plant.deviation, 3),
                "diameter": round(plant.diameter, 3),
                "leaves": plant.leaves,
                "score": round(plant.score, 3),
                "sightings": plant.sightings,
                "time": iso_time(plant.time),
                "picture": f"pictures/{row + 1}.jpg",
                "review": self._review_of(row),
            }
            for row, (plant, place) in enumerate(zip(plants, places, strict=True))
        ]

    @property
    def docks(self) -> list[dict[str, Any]]:
        return [fields for row, fields in enumerate(self.rows) if self.reviewed.is_listed(row)]

    @property
    def docks_per_hectare(self) -> float:
        return len(self.docks) / self.covered.area * _HECTARE if self.covered.area else 0.0

    @property
    def learning_summary(self) -> str | None:
        if not self.has_learnt:
            return None
        changes = Counter(map(self.reviewed.change_by_learning, range(len(self.rows))))
        added, removed = changes["added"], changes["removed"]
        return (
            f"Learning from the marks changed {added + removed} of the unmarked plants: "
            f"{removed} removed, {added} added."
        )

    def _review_of(self, row: int) -> str:
        change = self.reviewed.change_by_learning(row)
        return f"{change} by learning" if change else self.reviewed.verdicts.get(row, "")


def iso_time(stamp: float) -> str:
    return datetime.fromtimestamp(stamp, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
