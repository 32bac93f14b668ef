"""Places one odometry by its receivers' fixes, and says how far the result can be trusted."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.recordings.drive import Odometry, Trajectory
from rumex_perception.survey.gnss.fixes import OUTLIER, Fixes, NotPlaced, lengths
from rumex_perception.survey.gnss.jumps import wheel_slips, without_jumps
from rumex_perception.survey.gnss.pose_graph import PoseGraph, scatter

# Seconds: to the next fix, which shows the noise, and to one that has had time to wander.
_LAGS, _STILL_GROWING = (0.01, 1.9), 1.3
_SWAY = 0.025  # metres by which bumps move an antenna on a mast
_MOST_WANDER = 2.0  # metres, as of a receiver without corrections
_ERRORS_LAST = 300.0  # seconds; multipath and the atmosphere change within minutes
_TOO_HOPEFUL = 1.5  # residuals up to this multiple of a stated standard deviation may be chance
_LEAST_SHARE = 0.3  # at least this share of the fixes must agree with the track
_DISAGREE = "its fixes and its odometry disagree. Check both, and their clocks"


@dataclass(frozen=True, eq=False)
class ReceiverFit:
    """What the pose graph made of one receiver."""

    fixes: Fixes  # with corrected stamps, and standard deviations that the residuals bear out
    used: Bools  # which of them agree with the track, as they were given and by what they stated
    clock_offset: float  # seconds that were added to the stamps
    antenna_shift: Floats  # metres that were added to the antenna's x and y
    deviation: Floats  # of the robot's place by each fix; infinite for an outlier


@dataclass(frozen=True, eq=False)
class Placement:
    trajectory: Trajectory
    receivers: Sequence[ReceiverFit]


def georeference(odometry: Odometry, receivers: Sequence[Fixes], drift: float) -> Placement:
    """`drift` is odometry's standard deviation as a share of the distance driven.

    The first receiver gives the first guess, so it should be the one that covers most.
    """
    steadied = [without_jumps(fixes, odometry) for fixes in receivers]
    slips = wheel_slips(steadied[0].fixes, odometry)
    graph = PoseGraph(odometry, [each.fixes for each in steadied], slips)
    covariance = graph.solve()
    fits = []
    for number, (given, (fixes, moved, doubt)) in enumerate(zip(receivers, steadied, strict=True)):
        _, misses, _, by_calibration = graph.fix_errors(graph.state, number)
        own = slice(3 * number, 3 * number + 3)
        spread = np.einsum("nia,ab,nib->n", by_calibration, covariance[own, own], by_calibration)
        borne_out = _borne_out(fixes, misses)
        deviation = np.sqrt(borne_out**2 + doubt**2 + spread)
        deviation[lengths(misses) > OUTLIER * borne_out] = np.inf
        used = ~moved & (lengths(misses) < OUTLIER * given.deviation)
        late, shift = graph.calibration[number, 0], graph.calibration[number, 1:]
        corrected = replace(fixes, stamps=fixes.stamps + late, deviation=borne_out)
        fits.append(ReceiverFit(corrected, used, float(late), shift, deviation))
    if not graph.keeps_scale() or not any(_tells_the_track(fit, odometry) for fit in fits):
        raise NotPlaced(_DISAGREE)
    deviation = np.min([_along_track(odometry, fit, drift) for fit in fits], axis=0)
    return Placement(Trajectory(odometry.stamps, *graph.poses(), deviation), fits)


def _borne_out(fixes: Fixes, misses: Floats) -> Floats:
    """Each fix's standard deviation: as stated, unless the residuals around it show more.

    The track follows an error that wanders slowly, so the residuals show only a part of it. But
    they show how fast it wanders, and a receiver's errors last for a known time.
    """
    stamps = fixes.stamps
    ends = (np.searchsorted(stamps, stamps + lag).clip(max=len(stamps) - 1) for lag in _LAGS)
    fast, slow = (scatter(stamps, misses[rows] - misses) for rows in ends)
    wander = np.sqrt((slow**2 - fast**2).clip(0) * _ERRORS_LAST / (2 * np.ptp(_LAGS)))
    expected = np.sqrt(2) * fixes.deviation.clip(_SWAY)
    wanders = (slow > _STILL_GROWING * fast) & (slow > _TOO_HOPEFUL * expected)
    wander = wanders * wander.clip(max=_MOST_WANDER)
    total = scatter(stamps, misses)
    shown = np.hypot(total, wander)
    too_hopeful = shown > _TOO_HOPEFUL * fixes.deviation
    if too_hopeful.mean() > 0.5:  # a calm stretch of such a receiver is no nearer to the truth
        return np.maximum(fixes.deviation, shown.clip(np.percentile(shown, 75)))
    return np.where(too_hopeful, shown, fixes.deviation)


def _tells_the_track(fit: ReceiverFit, odometry: Odometry) -> bool:
    """Fixes that scatter as widely as the robot drove say nothing about where it was."""
    extent = np.ptp(odometry.position, axis=0).max()
    return bool(np.mean(fit.used | (fit.deviation < extent / 5)) >= _LEAST_SHARE)


def _along_track(odometry: Odometry, fit: ReceiverFit, drift: float) -> Floats:
    """The best nearby fix's standard deviation, plus odometry drift since that fix.

    It is never less than a fix's own, because a receiver's errors last for minutes and do not
    average out.
    """
    own = np.full(len(odometry.stamps), np.inf)
    rows = np.searchsorted(odometry.stamps, fit.fixes.stamps).clip(max=len(own) - 1)
    np.minimum.at(own, rows, fit.deviation)
    grown = drift * odometry.distance
    forwards = np.minimum.accumulate(own - grown) + grown
    backwards = np.minimum.accumulate((own + grown)[::-1])[::-1] - grown
    return np.minimum(forwards, backwards)
