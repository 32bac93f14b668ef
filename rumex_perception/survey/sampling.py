"""A random sample of the frames that covered ground, in which a user looks for missed docks."""

from __future__ import annotations

import heapq
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from shapely import Geometry, MultiPolygon
from shapely.affinity import translate

from rumex_perception.arrays import Floats, Size
from rumex_perception.poses import inverse, levelled, transform_points
from rumex_perception.recordings.drive import DriveFrame
from rumex_perception.survey.gnss.placing import PlacedDrive

MOST_FRAMES = 150  # five minutes, at two seconds each
MOST_BYTES = 48 * 10**6  # of their JPEGs
# The nodes of a frame's ground grid along each side, in fractions of it. They reach past its edges,
# since a plant that is rooted outside may have leaves in it.
GRID = np.linspace(-0.25, 1.25, 25)

_RESERVOIR = 2 * MOST_FRAMES  # since some turn out to overlap
_LEAST_COVERED = 0.9  # the share of a frame that must be covered ground
_JPEG_QUALITY = 85


@dataclass(frozen=True, eq=False)
class SampledFrame:
    drive: PlacedDrive
    stamp: float
    path: Path  # a JPEG of the region that the detector looked at, at the camera's scale
    size: Size
    outline: Geometry  # on the survey's map
    # For each row and column of GRID: metres ahead of the robot and to its left; NaN for the sky.
    ground: Floats


class FrameSampler:
    """A reservoir: every frame that it considers gets a random rank, and the best ranks stay.

    It considers a camera's frame only once the last such frame's ground is out of view. So the
    sample is even over the distance driven, however long the robot stood anywhere.
    """

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._random = folder, np.random.default_rng(seed)
        self._last_outlines: dict[str, Geometry] = {}  # by the camera's name
        self._reservoir: list[tuple[float, int, SampledFrame]] = []  # a heap, the worst rank first
        self._considered = 0

    def offer(self, drive: PlacedDrive, frame: DriveFrame) -> None:
        geometry = frame.geometry
        map_from_odom = drive.map_from_odom(geometry.stamp, frame.odom_from_base)
        corners = transform_points(map_from_odom, geometry.footprint)[:, :2]
        if not np.isfinite(corners).all():
            return
        outline = shapely.multipoints(corners).convex_hull
        if outline.intersects(self._last_outlines.get(frame.camera.name)):
            return
        self._last_outlines[frame.camera.name] = outline
        self._considered += 1
        rank = self._random.random()
        if len(self._reservoir) == _RESERVOIR:
            if rank < self._reservoir[0][0]:
                return
            heapq.heappop(self._reservoir)[-1].path.unlink()
        path, window = self._folder / f"frame-{self._considered}.jpg", geometry.window
        Image.fromarray(window.cut(frame.image)).save(path, quality=_JPEG_QUALITY)
        sampled = SampledFrame(drive, geometry.stamp, path, window[2:], outline, _ground_of(frame))
        heapq.heappush(self._reservoir, (rank, self._considered, sampled))

    def move(self, drive: PlacedDrive, shift: Floats) -> None:
        """Follows a drive that has been moved since its frames were offered."""
        for row, (rank, number, frame) in enumerate(self._reservoir):
            if frame.drive is drive:
                moved = replace(frame, outline=translate(frame.outline, *shift))
                self._reservoir[row] = rank, number, moved

    def chosen(self, covered: MultiPolygon) -> list[SampledFrame]:
        """No two overlap. They are in random order, so a user may stop at any of them."""
        chosen: list[SampledFrame] = []
        size = 0
        for *_, frame in sorted(self._reservoir, reverse=True):
            outline = frame.outline
            if shapely.intersects(outline, [each.outline for each in chosen]).any():
                continue
            if (outline & covered).area < _LEAST_COVERED * outline.area:
                continue
            size += frame.path.stat().st_size
            if size > MOST_BYTES or len(chosen) == MOST_FRAMES:
                break
            chosen.append(frame)
        return chosen


def _ground_of(frame: DriveFrame) -> Floats:
    window, fractions = frame.geometry.window, np.dstack(np.meshgrid(GRID, GRID)).reshape(-1, 2)
    in_base = frame.geometry.on_ground(window[:2] + fractions * window[2:])
    tilt = inverse(levelled(frame.odom_from_base)) @ frame.odom_from_base
    return transform_points(tilt, in_base)[:, :2].reshape(len(GRID), len(GRID), 2)
