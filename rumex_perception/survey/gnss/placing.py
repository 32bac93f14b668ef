"""Brings every drive into one frame: the earth's if there are fixes, or else odometry's."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.errors import RumexError
from rumex_perception.poses import Pose, inverse, levelled
from rumex_perception.recordings.drive import Rig, Trajectory
from rumex_perception.survey.gnss.fixes import NotPlaced
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.on_earth import on_earth
from rumex_perception.survey.gnss.reckoning import dead_reckoned

logger = logging.getLogger(__name__)

# A recording carries on from the last if it starts at the same spot, or if the robot could have
# driven there in a brief pause.
_SAME_SPOT, _BRIEF_PAUSE, _SPEED = 0.1, 30.0, 1.5  # metres, seconds, m/s


@dataclass(eq=False)
class PlacedDrive:
    rig: Rig
    trajectory: Trajectory  # on the survey's map
    datum_deviation: float = 0.0  # metres by which the whole map may be off, if drives disagreed

    def move(self, shift: Floats) -> None:
        self.trajectory = replace(self.trajectory, position=self.trajectory.position + shift)

    def map_from_odom(self, stamp: float, odom_from_base: Pose) -> Pose:
        """The correction of odometry at a stamp. It leaves heights as they are."""
        correction = self.trajectory.pose_at(stamp) @ inverse(levelled(odom_from_base))
        correction[2, 3] = 0
        return correction


def place_drives(rigs: Sequence[Rig], drift: float) -> tuple[list[PlacedDrive], LocalMap | None]:
    """The map is None if the drives are in the odometry frame."""
    every = [receiver.fixes.degrees for rig in rigs for receiver in rig.receivers.values()]
    degrees = np.concatenate([np.zeros((0, 2)), *every])
    local_map = LocalMap.around(degrees) if len(degrees) else None
    drives, failures = [], []
    for rig in rigs:
        try:
            drives.append(PlacedDrive(rig, on_earth(rig, local_map, drift)))
        except NotPlaced as error:
            failures.append(f"{rig.source} can't be placed on the earth: {error}.")
    if drives:
        for failure in failures:
            logger.warning("Left out: %s Survey it by itself.", failure)
        return drives, local_map
    _require_one_odometry(rigs, failures[0])
    logger.warning(
        "%s Places are metres in the frame '%s', and no GeoJSON is written. Odometry drifts, so "
        "a plant that was passed twice may be listed twice, or taken for its neighbour.",
        failures[0],
        rigs[0].odom_frame,
    )
    tracks = dead_reckoned([rig.odometry for rig in rigs], drift)
    return list(map(PlacedDrive, rigs, tracks)), None


def _require_one_odometry(rigs: Sequence[Rig], why_not_on_earth: str) -> None:
    """Refuses drives whose odometry frames differ, as they do after each start of the robot."""
    for earlier, later in pairwise(rigs):
        end, start = earlier.odometry.position[-1], later.odometry.position[0]
        pause = later.odometry.stamps[0] - earlier.odometry.stamps[-1]
        moved, from_origin = np.linalg.norm([start - end, start], axis=1)
        stayed = moved < _SAME_SPOT < from_origin
        drove_on = 0 < pause < _BRIEF_PAUSE and moved < min(_SPEED * pause, from_origin)
        if not (stayed or drove_on or earlier.source == later.source):
            raise RumexError(
                f"{later.source} does not carry on from where {earlier.source} ends, so "
                f"only GNSS could put them on one map. {why_not_on_earth} Survey them one by one."
            )
