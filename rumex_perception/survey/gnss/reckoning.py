"""How far odometry alone may be off. An error of heading moves everything that follows it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.recordings.drive import Trajectory

# Each is a multiple of the setting `odometry_drift`.
_CURVATURE = 0.6  # radians a metre
_TURNING = 5.0  # as a share of turns; a Husky's wheels overstate a turn on the spot by a quarter
_NOISE_PER_METRE, _NOISE_PER_RADIAN = 1 / 6, 2 / 3  # of the heading, after one of each


def dead_reckoned(tracks: Sequence[Trajectory], drift: float) -> list[Trajectory]:
    """The tracks, each of which carries on from the last, with their standard deviations."""
    x, y = np.concatenate([track.position for track in tracks]).T
    place = x - x[0] + 1j * (y - y[0])
    steps = np.diff(place, prepend=0)
    headings = np.unwrap(np.concatenate([track.heading for track in tracks]))
    turns, driven = np.diff(headings, prepend=headings[0]), np.abs(steps)
    forwards = (steps * np.exp(-1j * headings)).real

    def swing(angles: Floats) -> Floats:
        """How far each place moves if the track is bent by these angles at the places before."""
        return np.abs(place * angles.cumsum() - (place * angles).cumsum())

    noise = _NOISE_PER_METRE**2 * driven + _NOISE_PER_RADIAN**2 * np.abs(turns)
    wander = np.abs(place) ** 2 * noise.cumsum() + (np.abs(place) ** 2 * noise).cumsum()
    wander -= 2 * (place.conj() * (place * noise).cumsum()).real
    bends = (_CURVATURE * swing(forwards)) ** 2 + (_TURNING * swing(turns)) ** 2
    deviation = drift * np.sqrt(driven.cumsum() ** 2 + bends + wander.clip(0))
    # However wrong the heading is, the robot is no farther from the start than it has driven.
    deviation = np.minimum(deviation, (np.abs(place) + driven.cumsum()) / 2)
    parts = np.split(deviation, np.cumsum([len(track.stamps) for track in tracks])[:-1])
    return [replace(track, deviation=part) for track, part in zip(tracks, parts, strict=True)]
