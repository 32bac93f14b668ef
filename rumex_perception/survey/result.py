"""What a survey found."""

from __future__ import annotations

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

_HECTARE = 10_000  # square metres


@dataclass(frozen=True, eq=False)
class Survey:
    drives: Sequence[PlacedDrive]
    local_map: LocalMap | None  # None if places are in the odometry frame
    reviewed: Reviewed
    covered: MultiPolygon

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """A row for every plant, including those that were marked as not dock."""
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
                "review": self.reviewed.verdicts.get(row, ""),
            }
            for row, (plant, place) in enumerate(zip(plants, places, strict=True))
        ]

    @property
    def docks(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["review"] != "not dock"]

    @property
    def docks_per_hectare(self) -> float:
        return len(self.docks) / self.covered.area * _HECTARE if self.covered.area else 0.0


def iso_time(stamp: float) -> str:
    return datetime.fromtimestamp(stamp, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
