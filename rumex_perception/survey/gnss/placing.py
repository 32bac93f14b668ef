"""Brings every drive into one frame: the earth's if there are fixes, or else odometry's."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from rumex_perception.errors import RumexError
from rumex_perception.poses import Pose, inverse, levelled
from rumex_perception.recordings.drive import Rig, Trajectory
from rumex_perception.survey.gnss.fixes import Fixes, NotPlaced
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.pose_graph import georeference

logger = logging.getLogger(__name__)

_UNKNOWN_LEVER = 0.5  # metres by which an antenna on a Husky may be off base_link
# A recording carries on from the last if it starts at the same spot, or if the robot could have
# driven there in a brief pause.
_SAME_SPOT, _BRIEF_PAUSE, _SPEED = 0.1, 30.0, 1.5  # metres, seconds, m/s


@dataclass(frozen=True, eq=False)
class PlacedDrive:
    rig: Rig
    trajectory: Trajectory  # on the survey's map

    def map_from_odom(self, stamp: float, odom_from_base: Pose) -> Pose:
        """The correction of odometry at a stamp. It leaves heights as they are."""
        correction = self.trajectory.pose_at(stamp) @ inverse(levelled(odom_from_base))
        correction[2, 3] = 0
        return correction


def place_drives(rigs: Sequence[Rig], drift: float) -> tuple[list[PlacedDrive], LocalMap | None]:
    """The map is None if the drives are in the odometry frame."""
    every = [receiver.fixes for rig in rigs for receiver in rig.receivers.values()]
    degrees = np.concatenate([np.zeros((0, 4)), *every])[:, 1:3]
    local_map = LocalMap.around(degrees) if len(degrees) else None
    drives, failures = [], []
    for rig in rigs:
        try:
            drives.append(PlacedDrive(rig, _on_earth(rig, local_map, drift)))
        except NotPlaced as error:
            failures.append(f"{rig.source} can't be placed on the earth: {error}.")
    if drives:
        for failure in failures:
            logger.warning("Left out: %s Survey it by itself.", failure)
        return drives, local_map
    _require_one_odometry(rigs, failures[0])
    logger.warning(
        "%s Places are metres in the frame '%s', and no GeoJSON is written. Odometry drifts, so "
        "a plant that was passed twice may be listed twice.",
        failures[0],
        rigs[0].odom_frame,
    )
    return [PlacedDrive(rig, rig.odometry) for rig in rigs], None


def _on_earth(rig: Rig, local_map: LocalMap | None, drift: float) -> Trajectory:
    if not rig.receivers:
        raise NotPlaced("there are no GNSS fixes to go by")
    if local_map is None or not any(len(each.fixes) for each in rig.receivers.values()):
        raise NotPlaced(f"{', '.join(rig.receivers)} never had a fix")
    unknown = {
        each.antenna_frame
        for each in rig.receivers.values()
        if not rig.tree.connects(rig.base_frame, each.antenna_frame)
    }
    fixes = _fixes(rig, local_map, unknown)
    if not len(fixes.stamps):
        raise NotPlaced("no fix has a stamp at which there is odometry. Check the clocks")
    placement = georeference(rig.odometry, fixes, drift)
    trajectory = placement.trajectory
    if unknown:
        logger.warning(
            "The TF of %s lacks the antenna's frame '%s', so the antenna is taken to be above "
            "'%s', and plants are off by as much as it is not. Add it to the robot's description.",
            *(rig.source, min(unknown), rig.base_frame),
        )
        trajectory = replace(trajectory, deviation=np.hypot(trajectory.deviation, _UNKNOWN_LEVER))
    logger.info(
        "%s: %d of %d fixes agree with odometry, and place it to %.2f m at the median.",
        *(rig.source, placement.used.sum(), len(fixes.stamps), np.median(trajectory.deviation)),
    )
    return trajectory


def _fixes(rig: Rig, local_map: LocalMap, unknown_frames: set[str]) -> Fixes:
    parts = []
    for receiver in rig.receivers.values():
        rows, frame = receiver.fixes, receiver.antenna_frame
        stamps, degrees, deviation = rows[:, 0], rows[:, 1:3], rows[:, 3]
        frame = rig.base_frame if frame in unknown_frames else frame
        odom_from_base = rig.odom_from_base(stamps)
        tilt = inverse(levelled(odom_from_base)) @ odom_from_base  # a mast leans on a slope
        antenna = tilt @ rig.tree.at(rig.base_frame, frame, stamps)
        parts.append((stamps, local_map.from_degrees(degrees), deviation, antenna))
    stamps, position, deviation, antenna = map(np.concatenate, zip(*parts, strict=True))
    usable = np.flatnonzero(np.isfinite(position).all(1) & np.isfinite(antenna).all((1, 2)))
    return Fixes(stamps, position, deviation, antenna)[usable[np.argsort(stamps[usable])]]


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
