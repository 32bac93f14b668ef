"""Places one recorded drive on the earth, and tells the user what had to be corrected."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import level_pose
from rumex_perception.recordings.drive import Rig, Trajectory
from rumex_perception.recordings.drive.refusals import NO_STATIC_TF
from rumex_perception.survey.gnss.clock import by_receive_times, offset_by_motion
from rumex_perception.survey.gnss.fixes import Fixes, NotPlaced
from rumex_perception.survey.gnss.georeference import Placement, ReceiverFit, georeference
from rumex_perception.survey.gnss.local_map import LocalMap
from rumex_perception.survey.gnss.slope import (
    Tilt,
    tilt_from_altitudes,
    tilt_from_imu,
    tilt_from_tf,
)

logger = logging.getLogger(__name__)

# Where an antenna on a Husky is taken to be if nothing tells, and the standard deviations of that.
_USUAL_ANTENNA, _UNKNOWN_LEVER, _UNKNOWN_HEIGHT = np.array([0, 0, 0.7]), 0.5, 0.3
_VIEW_DISTANCE = 0.7  # metres from the robot to a plant, which a slope foreshortens
_MANY = 0.1  # the share of disagreeing fixes that earns a warning
_NOTABLE_OFFSET, _NOTABLE_ERROR = 0.1, 0.05  # seconds, metres


@dataclass(frozen=True, eq=False)
class _Source:
    """One receiver's fixes within the drive, roughly on the robot's clock."""

    topic: str
    fixes: Fixes  # with the antenna in the base frame
    altitudes: Floats
    clock_offset: float  # seconds that were added to the stamps


def on_earth(rig: Rig, local_map: LocalMap | None, drift: float) -> Trajectory:
    tf_lag = float(np.median(rig.segment.tf_lags))
    sources = _sources(rig, local_map, tf_lag)
    if tilt := tilt_from_tf(rig):
        below = 0.0  # the plant map has placed the plants from the base frame, with TF's tilt
    else:
        below = rig.base_height  # the track is that of the ground under the robot
        by_imu = (tilt_from_imu(rig, imu, tf_lag) for imu in rig.imus)
        tilt = next(filter(None, by_imu), None) or _tilt_by_altitudes(rig, sources, drift)
    placement = _place(rig, sources, tilt, below, drift)
    track = placement.trajectory

    height = below + max(source.fixes.robot_from_antenna[0, 2, 3] for source in sources)
    by_tilt = height * np.interp(track.stamps, tilt.stamps, tilt.deviation)
    angle = tilt.angle_at(track.stamps)
    variance = by_tilt**2 + (_VIEW_DISTANCE * (1 - np.cos(angle))) ** 2
    if all(source.fixes.lever_deviation for source in sources):
        variance += (_UNKNOWN_HEIGHT * np.sin(angle)) ** 2
    for source, fit in zip(sources, placement.receivers, strict=True):
        _report(rig, source, fit)
    if np.median(by_tilt) > max(_NOTABLE_ERROR, np.median(track.deviation)):
        logger.warning(
            "%s has no usable IMU, and its altitudes don't show the slope in every direction. That "
            "adds %.2f m to the standard deviations. Record an IMU that TF knows.",
            *(rig.source, np.median(by_tilt)),
        )
    track = replace(track, deviation=np.sqrt(track.deviation**2 + variance))
    used = np.concatenate([fit.used for fit in placement.receivers])
    logger.info(
        "%s: %d of %d fixes agree with odometry, and place it to %.2f m at the median.",
        *(rig.source, used.sum(), len(used), np.median(track.deviation)),
    )
    return track


def _sources(rig: Rig, local_map: LocalMap | None, tf_lag: float) -> list[_Source]:
    """The one that covers most of the drive comes first."""
    if not rig.receivers:
        raise NotPlaced("there are no GNSS fixes to go by")
    working = [topic for topic, receiver in rig.receivers.items() if receiver.has_fixes]
    if local_map is None or not working:
        raise NotPlaced(f"{', '.join(rig.receivers)} never had a fix")
    sources, failures = [], []
    for topic in working:
        try:
            sources.append(_source(rig, topic, local_map, tf_lag))
        except NotPlaced as error:
            failures.append(error)
    if not sources:
        raise failures[0]
    return sorted(sources, key=lambda source: -len(np.unique(source.fixes.stamps // 1)))


def _source(rig: Rig, topic: str, local_map: LocalMap, tf_lag: float) -> _Source:
    recorded, antenna = rig.receivers[topic].fixes, rig.antennas[topic]
    stamps = by_receive_times(recorded.stamps, recorded.received, tf_lag)
    position = local_map.from_degrees(recorded.degrees)
    rows = np.flatnonzero(np.isfinite(position).all(axis=1))
    rows = rows[np.unique(stamps[rows], return_index=True)[1]]
    mount = level_pose(_USUAL_ANTENNA if antenna is None else antenna, np.zeros(len(stamps)))
    lever = _UNKNOWN_LEVER if antenna is None else 0.0
    fixes = Fixes(stamps, position, recorded.deviation, mount, lever)[rows]
    if len(rows):
        fixes = replace(fixes, stamps=fixes.stamps + offset_by_motion(fixes, rig.odometry))
    within = np.isfinite(rig.odom_from_base(fixes.stamps)).all(axis=(1, 2))
    if not within.any():
        raise NotPlaced("no fix has a stamp at which there is odometry. Check the clocks")
    fixes, rows = fixes[within], rows[within]
    fixes.heading_offsets(rig.odometry, fixes.stamps)  # refuses a receiver with too few fixes
    offset = float(np.median(fixes.stamps - recorded.stamps[rows]))
    return _Source(topic, fixes, recorded.altitude[rows], offset)


def _place(
    rig: Rig, sources: Sequence[_Source], tilt: Tilt, below: float, drift: float
) -> Placement:
    """The track is that of the point `below` metres under the base frame."""
    raised, leaning = level_pose((0, 0, below), 0), []
    for source in sources:
        antenna = tilt.level_from_base(source.fixes.stamps) @ raised
        antenna = antenna @ source.fixes.robot_from_antenna
        leaning.append(replace(source.fixes, robot_from_antenna=antenna))
    return georeference(rig.odometry, leaning, drift)


def _tilt_by_altitudes(rig: Rig, sources: Sequence[_Source], drift: float) -> Tilt:
    level = _place(rig, sources, Tilt.unknown(), 0, drift)
    tilts = [
        tilt_from_altitudes(fit.fixes[fit.used], source.altitudes[fit.used], level.trajectory)
        for source, fit in zip(sources, level.receivers, strict=True)
    ]
    return min(tilts, key=lambda tilt: float(tilt.deviation.mean()))


def _report(rig: Rig, source: _Source, fit: ReceiverFit) -> None:
    name = f"{source.topic} in {rig.source}"
    if abs(offset := source.clock_offset + fit.clock_offset) > _NOTABLE_OFFSET:
        logger.info(
            "The stamps of %s are %.2f s %s the robot's clock, and were corrected.",
            *(name, abs(offset), "behind" if offset > 0 else "ahead of"),
        )
    if source.fixes.lever_deviation:
        logger.warning(
            "The TF of %s lacks the antenna's frame '%s'. The drive's turns put it at x %.2f m and "
            "y %.2f m from '%s', and the standard deviations allow for the doubt. %s",
            *(rig.source, rig.receivers[source.topic].antenna_frame, *fit.antenna_shift),
            rig.base_frame,
            "Give it under `antennas` in the site file."
            if rig.tree.has_static_links
            else NO_STATIC_TF,
        )
    disagreeing = np.mean(~fit.used | (fit.fixes.deviation > 2 * source.fixes.deviation))
    if disagreeing > _MANY:
        logger.warning(
            "%.0f%% of the fixes of %s disagree with odometry by more than their covariance "
            "allows, as RTK float or a made-up covariance does. They state %.2f m, and the survey "
            "takes %.2f m. Check the receiver's corrections.",
            *(100 * disagreeing, name, np.median(source.fixes.deviation), np.median(fit.deviation)),
        )
