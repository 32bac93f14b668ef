"""What the page needs of each sampled frame: its plants, its picture, and the ground under it."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
from scipy.interpolate import griddata

from rumex_perception.arrays import Floats
from rumex_perception.poses import inverse, transform_points
from rumex_perception.survey.encounters import position_on_map
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.result import Survey
from rumex_perception.survey.review.plant_index import PlantIndex
from rumex_perception.survey.sampling import GRID, SampledFrame

_TAP_DEVIATION = 0.05  # metres, from a finger and from uneven ground


def frame_summaries(survey: Survey) -> list[dict[str, Any]]:
    """For each frame, the plants that are rooted in it or near it."""
    index = PlantIndex(survey.reviewed.plants)
    return [{"plants": _plants_around(frame, index, survey)} for frame in survey.frames]


def frame_record(frame: SampledFrame, local_map: LocalMap | None) -> dict[str, Any]:
    """All that turns a tap into a mark."""
    # The robot, and the points a metre ahead of it and a metre to its left.
    steps = (0, 0), (1, 0), (0, 1)
    axes = np.array([position_on_map(frame.drive.trajectory, frame.stamp, at) for at in steps])
    return {
        "time": frame.stamp,
        "deviation": _deviation_of(frame),
        "size": frame.size,
        "grid": [GRID[0], GRID[-1]],
        "ground": [
            [node.tolist() if np.isfinite(node).all() else None for node in row]
            for row in frame.ground.round(4)
        ],
        "mapAxes": axes.tolist(),
        "degreeAxes": local_map.to_degrees(axes).tolist() if local_map else None,
        "picture": base64.b64encode(frame.path.read_bytes()).decode(),
    }


def _deviation_of(frame: SampledFrame) -> float:
    track = frame.drive.trajectory
    return float(np.hypot(track.interpolate(track.deviation, frame.stamp), _TAP_DEVIATION))


def _plants_around(frame: SampledFrame, index: PlantIndex, survey: Survey) -> list[dict[str, Any]]:
    rows, places = index.places_at(frame.drive, frame.stamp, _deviation_of(frame))
    robot_from_map = inverse(frame.drive.trajectory.pose_at(frame.stamp))
    offsets = transform_points(robot_from_map, np.pad(places, ((0, 0), (0, 1))))[:, :2]
    fractions = _in_picture(frame, offsets)
    return [
        {
            "id": survey.rows[rows[near]]["id"],
            "at": fractions[near].round(4).tolist(),
            "offset": offsets[near].round(3).tolist(),
            "inside": bool(((fractions[near] >= 0) & (fractions[near] < 1)).all()),
        }
        for near in np.flatnonzero(np.isfinite(fractions[:, 0]))
    ]


def _in_picture(frame: SampledFrame, offsets: Floats) -> Floats:
    """In fractions of the frame, and NaN beyond its ground grid."""
    is_ground = np.isfinite(frame.ground).all(axis=2)
    nodes = np.dstack(np.meshgrid(GRID, GRID))
    return np.asarray(griddata(frame.ground[is_ground], nodes[is_ground], offsets))
