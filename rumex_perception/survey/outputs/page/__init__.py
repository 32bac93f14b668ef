"""survey.html and the files beside it. The page loads nothing from a network.

A page on disk may not read files, only run them as scripts. So each plant's part of a review is
a script of its own in review-data/, which the page runs when it saves a mark for that plant.
So is each sampled frame, since a canvas may not read the pixels of a picture on disk either.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import shapely

from rumex_perception.errors import printable
from rumex_perception.recordings.drive import Trajectory
from rumex_perception.survey.outputs.page.frames import frame_record, frame_summaries
from rumex_perception.survey.result import Survey, iso_time
from rumex_perception.survey.review.plant_index import SAME_PLANT
from rumex_perception.survey.review.verdicts import specimen_of

_TRACK_TOLERANCE = 0.005  # metres
_SCRIPTS = "review", "checks", "figures", "map", "gallery", "ground", "measure", "main"


def write_page(folder: Path, survey: Survey, notes: Sequence[str]) -> None:
    """Moves the plants' pictures into the folder too."""
    pictures, scripts = folder / "pictures", folder / "review-data"
    pictures.mkdir()
    scripts.mkdir()
    for row, plant in zip(survey.rows, survey.reviewed.plants, strict=True):
        plant.picture.path.rename(folder / row["picture"])
        _write_script(scripts, row["id"], [specimen_of(plant, survey.local_map).model_dump()])
    _write_script(scripts, "earlier", [mark.model_dump() for mark in survey.reviewed.unmatched])
    for number, frame in enumerate(survey.frames):
        _write_script(scripts, f"frame-{number}", [frame_record(frame, survey.local_map)])
    (folder / "survey.html").write_text(render(_content(survey, notes)), encoding="utf-8")


def render(content: dict[str, Any]) -> str:
    def source(name: str) -> str:
        return (resources.files(__name__) / name).read_text(encoding="utf-8")

    # "<" is escaped, so that a bag's name can't close the script element that holds the data.
    data = json.dumps(content, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Template(source("survey.html")).substitute(
        style=source("survey.css"),
        script="\n".join(source(f"{name}.js") for name in _SCRIPTS),
        data=data,
        key=hashlib.sha256(data.encode()).hexdigest()[:16],
    )


def _content(survey: Survey, notes: Sequence[str]) -> dict[str, Any]:
    rings = shapely.get_rings(shapely.get_parts(survey.covered))
    return {
        "bags": list(dict.fromkeys(printable(drive.rig.source) for drive in survey.drives)),
        "start": iso_time(survey.drives[0].trajectory.stamps[0]),
        "frame": None if survey.local_map else survey.drives[0].rig.odom_frame,
        "area": survey.covered.area,
        "notes": list(map(printable, notes)),
        "earlierMarks": len(survey.reviewed.unmatched),
        "tracks": [_flat(_track(drive.trajectory)) for drive in survey.drives],
        "covered": [_flat(ring) for ring in rings],
        "plants": [_plant(survey, row) for row in range(len(survey.rows))],
        "questions": [survey.rows[row]["id"] for row in survey.questions],
        "learning": survey.learning_summary,
        "frames": frame_summaries(survey),
        "samePlant": SAME_PLANT,
    }


def _plant(survey: Survey, row: int) -> dict[str, Any]:
    reviewed = survey.reviewed
    x, y = reviewed.plants[row].position.round(3).tolist()
    return survey.rows[row] | {
        "x": x,
        "y": y,
        "root": reviewed.plants[row].picture.root,
        "review": reviewed.verdicts.get(row, ""),  # the user's own mark, and never a learnt one
        "learnt": reviewed.change_by_learning(row),
        "found": reviewed.is_found(row),
    }


def _track(trajectory: Trajectory) -> shapely.Geometry:
    line = shapely.linestrings(trajectory.position)
    return shapely.simplify(line, _TRACK_TOLERANCE, preserve_topology=False)


def _flat(line: shapely.Geometry) -> list[float]:
    return list(np.round(shapely.get_coordinates(line), 3).ravel().tolist())


def _write_script(folder: Path, name: int | str, records: list[dict[str, Any]]) -> None:
    call = f"reviewData({json.dumps(str(name))}, {json.dumps(records)});\n"
    (folder / f"{name}.js").write_text(call, encoding="utf-8")
