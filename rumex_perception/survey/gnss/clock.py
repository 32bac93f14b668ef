"""Brings a sensor's stamps onto the robot's clock, to within what the pose graph can refine.

Many receivers stamp with the satellites' time, which a robot without NTP does not keep.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import median_filter

from rumex_perception.arrays import Floats
from rumex_perception.recordings.drive import Odometry
from rumex_perception.survey.gnss.fixes import Fixes

_LATENCIES = (-0.05, 0.25)  # seconds from stamp to recording that need no other clock to explain
_USUAL_LATENCY = 0.05
_LAG_WINDOW = 101  # messages; the lag is followed over time, since clocks drift and are set
_SEARCHED = np.arange(-300, 301) / 10  # seconds
_CHORDS = (1.5, 6.0)  # seconds; the longer one is for fixes that are too noisy for the shorter
_LEAST_CHORDS, _MOST_CHORDS = 6, 400  # a shorter drive fits some offset by chance
_LEAST_OVERLAP = 0.6  # the share of the fixes that an offset must leave within the drive
_CLEARLY_BETTER = 0.7  # as a share of the mismatch without an offset


def by_receive_times(stamps: Floats, received: Floats, tf_lag: float) -> Floats:
    """The stamps on TF's clock. `tf_lag` is TF's own time from stamp to recording."""
    lag = median_filter(received - tf_lag - stamps, _LAG_WINDOW, mode="nearest")
    low, high = _LATENCIES
    if np.mean((low < lag) & (lag < high)) > 0.99:
        return stamps
    return stamps + lag - _USUAL_LATENCY


def offset_by_motion(fixes: Fixes, odometry: Odometry) -> float:
    """Seconds to add to the stamps so that the fixes stop and turn when the wheels do.

    It finds what receive times can't show, as in a converted bag. It is 0 unless clearly better.
    """
    return next(filter(None, (_best_offset(fixes, odometry, chord) for chord in _CHORDS)), 0.0)


def _best_offset(fixes: Fixes, odometry: Odometry, chord: float) -> float:
    span = fixes.stamps[0] + chord, fixes.stamps[-1] - chord
    middles = fixes.stamps[(span[0] <= fixes.stamps) & (fixes.stamps <= span[1])]
    if not len(middles) or np.ptp(middles) < _LEAST_CHORDS * chord:
        return 0.0
    middles = middles[:: len(middles) // _MOST_CHORDS + 1]
    wheels = odometry.pose_at(odometry.stamps) @ fixes.robot_from_antenna[0]
    shifted = middles + _SEARCHED[:, None]
    misses = np.abs(
        _motion(shifted, odometry.stamps, wheels[:, :2, 3], chord)
        - _motion(middles, fixes.stamps, fixes.position, chord)
    )
    inside = (odometry.stamps[0] <= shifted) & (shifted <= odometry.stamps[-1])
    count = inside.sum(axis=1)
    mismatch = (misses.clip(max=1) * inside).sum(axis=1) / count.clip(1)
    mismatch[count <= _LEAST_OVERLAP * count.max()] = np.inf
    # A route of equal passes repeats itself, so the smallest of the good offsets is taken.
    good = np.flatnonzero(mismatch <= 1.1 * mismatch.min())
    best = good[np.abs(_SEARCHED[good]).argmin()]
    is_clear = mismatch[best] < _CLEARLY_BETTER * mismatch[len(_SEARCHED) // 2]
    return float(_SEARCHED[best]) if is_clear else 0.0


def _motion(middles: Floats, stamps: Floats, position: Floats, chord: float) -> Floats:
    """A complex number with the speed as its length and the turn as its angle, in any frame."""
    track = position[:, 0] + 1j * position[:, 1]
    before, here, after = (np.interp(middles + s, stamps, track) for s in (-chord, 0, chord))
    product = (after - here) * np.conj(here - before)
    return product / np.sqrt(np.abs(product)).clip(1e-6) / chord
