"""Finds the runs of fixes that multipath, RTK float or a wrong RTK solution has moved.

Such fixes claim to be good, but the run begins or ends with a jump that the wheels did not make.
The run is moved back by that jump. Leaving it out would leave the track to odometry's drift.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from rumex_perception.arrays import Bools, Floats
from rumex_perception.recordings.drive import Odometry
from rumex_perception.survey.gnss.fixes import MEDIAN_MISS, OUTLIER, Fixes, lengths, running_median

_LONGEST_STEP = 1.5  # seconds; odometry can't check the step between fixes that are farther apart
_LEAST_NOISE = 0.015  # metres in a step
_SLIP_WINDOW = 101  # steps, in most of which the wheels grip
_SMALLEST_BIAS = 0.12  # metres
_VOTE_WINDOW = 181  # seconds within which the fixes vote on which of them are right
_DOUBTFUL_SHARE = 0.15  # a minority with this share of the vote may be the one that is right
_LARGEST_DOUBT = 1.5  # metres; no receiver is off by more for most of the time without saying so
DOUBT_SHARE = 0.6  # the standard deviation of an error that is there or not, as a share of it


class Steadied(NamedTuple):
    fixes: Fixes
    moved: Bools
    doubt: Floats  # the standard deviation that comes of not knowing which run is right


def without_jumps(fixes: Fixes, odometry: Odometry) -> Steadied:
    jumps, noise = _jumps(fixes, odometry)
    offsets = np.vstack([(0, 0), jumps]).cumsum(axis=0)
    _, each_second, second = np.unique(fixes.stamps // 1, return_index=True, return_inverse=True)
    usual, doubt = _vote(offsets[each_second], fixes.deviation[each_second] ** -2)
    bias, noise = offsets - usual[second], np.r_[noise[0], noise]
    moved = lengths(bias) > _SMALLEST_BIAS + noise
    steadied = replace(
        fixes,
        position=fixes.position - moved[:, None] * bias,
        deviation=np.hypot(fixes.deviation, 2 * moved * noise),
    )
    return Steadied(steadied, moved, DOUBT_SHARE * doubt[second])


def wheel_slips(fixes: Fixes, odometry: Odometry) -> Floats:
    """For each fix, the metres by which the wheels overstate the step to it, where they spin."""
    steps, wheel_steps = fixes.steps_against(odometry)
    wheel_lengths = lengths(wheel_steps)
    lost = wheel_lengths - (steps * wheel_steps).sum(axis=1) / wheel_lengths.clip(1e-6)
    noise = running_median(np.abs(lost)[:, None], _SLIP_WINDOW)[:, 0].clip(_LEAST_NOISE)
    lasting = running_median(lost[:, None], 5)[:, 0]
    slips = np.where(lasting > OUTLIER * noise + wheel_lengths / 8, lasting, 0)
    return np.r_[0, maximum_filter1d(slips, 5)]  # the steps at either end are hard to tell


def _jumps(fixes: Fixes, odometry: Odometry) -> tuple[Floats, Floats]:
    """Each step's jump, which is mostly zero, and the standard deviation of the steps near it.

    Wheel slip is no jump. The antenna then moves by some share of the step that the wheels
    report, and does so for several steps.
    """
    steps, wheel_steps = fixes.steps_against(odometry)
    misses, wheel_lengths = lengths(steps - wheel_steps), lengths(wheel_steps)
    noise = (running_median(misses[:, None])[:, 0] / MEDIAN_MISS).clip(_LEAST_NOISE)
    share = (steps * wheel_steps).sum(axis=1) / (wheel_lengths**2).clip(1e-12)
    beyond_slip = lengths(steps - share.clip(0, 1)[:, None] * wheel_steps)
    alone = misses > 2 * np.maximum(np.r_[0, misses[:-1]], np.r_[misses[1:], 0])
    is_jump = np.where(alone, misses, beyond_slip) > OUTLIER * noise + wheel_lengths / 8
    # Where most steps miss, the rough heading is wrong, and no one step has jumped.
    is_jump &= running_median(is_jump[:, None].astype(float), 9)[:, 0] == 0
    resets = odometry.interpolate(np.r_[0, odometry.jumped.cumsum()], fixes.stamps)
    is_jump &= (np.diff(fixes.stamps) < _LONGEST_STEP) & (np.diff(resets) == 0)
    return is_jump[:, None] * (steps - wheel_steps), noise


def _vote(offsets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each second: the offset that most fixes share, and how far a large minority is off."""

    def windows(values: Floats) -> Floats:
        padded = np.pad(values, _VOTE_WINDOW // 2)
        return np.lib.stride_tricks.sliding_window_view(padded, _VOTE_WINDOW)

    votes, nearby = windows(weights), np.stack([windows(column) for column in offsets.T], axis=-1)
    usual = np.column_stack([_quantile(nearby[..., axis], votes, 0.5) for axis in (0, 1)])
    apart = np.linalg.norm(nearby - usual[:, None], axis=-1)
    apart[(apart < _SMALLEST_BIAS) | (apart > _LARGEST_DOUBT)] = 0
    return usual, _quantile(apart, votes, 1 - _DOUBTFUL_SHARE)


def _quantile(rows: Floats, weights: Floats, share: float) -> Floats:
    order = np.argsort(rows, axis=1)
    totals = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    each = np.arange(len(rows))
    return rows[each, order[each, (totals >= share * totals[:, -1:]).argmax(axis=1)]]
