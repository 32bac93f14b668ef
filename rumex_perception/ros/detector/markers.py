"""Leaves and roots for RViz's stock MarkerArray display."""

from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, KEYPOINTS
from rumex_perception.mapping import Tracks

_STEM = ColorRGBA(r=1.0, g=0.6, b=0.0, a=1.0)
_VEIN = ColorRGBA(r=0.0, g=0.9, b=1.0, a=1.0)
_ROOT = ColorRGBA(r=1.0, g=0.1, b=0.3, a=1.0)
_UNCERTAINTY = ColorRGBA(r=1.0, g=0.1, b=0.3, a=0.25)
_TEXT = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
_COVERING = 2.45  # standard deviations that hold 95% of a Gaussian in the plane


def marker_array(header: Header, markers: list[Marker], seconds: float) -> MarkerArray:
    """Replaces what was shown before, and vanishes after `seconds` should the node fall silent."""
    for marker in markers:
        marker.lifetime = Duration(sec=int(np.ceil(seconds)))
    # With a namespace, RViz would clear only that one.
    clear = Marker(header=header, action=Marker.DELETEALL)
    return MarkerArray(markers=[clear, *markers])


def leaf_markers(header: Header, points: Floats) -> list[Marker]:
    """`points` are the keypoints in the header's frame, NaN where unknown."""
    lines = points.reshape(-1, KEYPOINTS, 3)
    segments = np.stack([lines[:, :-1], lines[:, 1:]], axis=2)
    markers = []
    for name, part, color in (
        ("stems", segments[:, :BASE], _STEM),
        ("veins", segments[:, BASE:], _VEIN),
    ):
        ends = part[np.isfinite(part).all(axis=(2, 3))].reshape(-1, 3)
        if len(ends):
            marker = _marker(header, name, 0, Marker.LINE_LIST, color, (0.005, 0.0, 0.0))
            marker.points = [_point(end) for end in ends]
            markers.append(marker)
    return markers


def plant_markers(header: Header, plants: Tracks) -> list[Marker]:
    markers = []
    for plant_id, position, covariance in zip(
        plants.id.tolist(), plants.position, plants.covariance, strict=True
    ):
        variances, axes = np.linalg.eigh(covariance[:2, :2])
        ellipse = (*(2 * _COVERING * np.sqrt(variances)).tolist(), 0.002)
        root = _marker(header, "roots", plant_id, Marker.SPHERE, _ROOT, (0.03, 0.03, 0.03))
        region = _marker(header, "uncertainty", plant_id, Marker.CYLINDER, _UNCERTAINTY, ellipse)
        label = _marker(header, "ids", plant_id, Marker.TEXT_VIEW_FACING, _TEXT, (0.0, 0.0, 0.06))
        root.pose.position = region.pose.position = _point(position)
        half_turn = np.arctan2(axes[1, 0], axes[0, 0]) / 2
        region.pose.orientation.z = float(np.sin(half_turn))
        region.pose.orientation.w = float(np.cos(half_turn))
        label.pose.position, label.text = _point(np.add(position, (0, 0, 0.1))), str(plant_id)
        markers += [root, region, label]
    return markers


def _marker(
    header: Header, namespace: str, marker_id: int, kind: int, color: ColorRGBA, scale: Any
) -> Marker:
    size = Vector3(x=scale[0], y=scale[1], z=scale[2])
    return Marker(header=header, ns=namespace, id=marker_id, type=kind, color=color, scale=size)


def _point(position: Floats) -> Point:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)
