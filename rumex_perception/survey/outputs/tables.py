"""A survey as CSV, and as GeoJSON (RFC 7946). They hold no text from a bag or a review."""

from __future__ import annotations

import csv
import json
from pathlib import Path
from typing import Any

import shapely

from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.result import Survey

_COLUMNS = "deviation", "diameter", "leaves", "score", "sightings", "time", "picture", "review"


def write_tables(folder: Path, survey: Survey) -> None:
    place = ("latitude", "longitude") if survey.local_map else ("x", "y")
    with (folder / "plants.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *place, *_COLUMNS])
        writer.writeheader()
        writer.writerows(survey.docks)
    if survey.local_map:
        _write_features(folder / "plants.geojson", [_point(row) for row in survey.docks])
        _write_features(folder / "covered.geojson", _ground(survey.covered, survey.local_map))


def _point(row: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
    properties = {name: row[name] for name in ("id", *_COLUMNS)}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _ground(covered: shapely.MultiPolygon, local_map: LocalMap) -> list[dict[str, Any]]:
    if covered.is_empty:
        return []
    degrees = shapely.transform(covered, lambda xy: local_map.to_degrees(xy).round(9))
    properties = {"square_metres": round(covered.area, 2)}
    return [{"type": "Feature", "geometry": degrees.__geo_interface__, "properties": properties}]


def _write_features(path: Path, features: list[dict[str, Any]]) -> None:
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection, allow_nan=False) + "\n", encoding="utf-8")
