"""Where the robot drives, and where its odometry reckons that it does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import Pose, level_pose

BASE_HEIGHT = 0.132  # metres from the ground to a Husky's base_link
TICK = 0.02  # seconds between two poses of odometry
_U_TURN_SECONDS = 3.92  # at 0.8 rad/s


class Leg(NamedTuple):
    seconds: float
    distance: float = 0.0  # metres, negative in reverse
    turn: float = 0.0  # radians to the left


def straight(metres: float, speed: float = 0.5) -> Leg:
    return Leg(abs(metres) / speed, metres)


def reverse(metres: float, speed: float = 0.5) -> Leg:
    return straight(-metres, speed)


def arc(radius: float, degrees: float, speed: float = 0.5) -> Leg:
    """Drives forwards. Positive degrees turn left."""
    turn = np.radians(degrees)
    return straight(radius * abs(turn), speed)._replace(turn=turn)


def spin(degrees: float, degrees_a_second: float = 45) -> Leg:
    """Turns on the spot."""
    return Leg(abs(degrees) / degrees_a_second, turn=np.radians(degrees))


def pause(seconds: float) -> Leg:
    return Leg(seconds)


@dataclass(frozen=True)
class Drift:
    """The errors of odometry. Each may have either sign."""

    scale: float = 0.0  # as a share of distances
    turn_scale: float = 0.0  # as a share of turns
    curvature: float = 0.0  # radians a metre, to the left
    creep: float = 0.0  # along odom's y, as a share of distances; reversing doesn't undo it
    # The standard deviation at each tick, of distance as a share and of curvature in rad/m.
    noise: float = 0.0

    @classmethod
    def of(cls, error: float, creep: float = 0.0, noise: float = 0.0) -> Drift:
        """Scale, turn scale and curvature all have the same error."""
        return cls(error, error, error, creep, noise)


@dataclass(frozen=True)
class Route:
    """Legs that are driven one after another, starting at the origin and heading along x."""

    legs: Sequence[Leg]
    ramp: float = 0.5  # seconds that a change of speed takes, centred on the end of its leg

    @cached_property
    def seconds(self) -> float:
        return round(sum(leg.seconds for leg in self.legs), 9)

    @property
    def speed(self) -> float:
        """The highest speed of any leg."""
        return max(abs(leg.distance) / leg.seconds for leg in self.legs if leg.seconds)

    def integrate(self, drift: Drift, seed: int = 0) -> Floats:
        """x, y and heading at each tick until the robot stands, as reckoned with this drift."""
        ends, distances, turns = np.cumsum([Leg(0), *self.legs], axis=0).T
        driving, braking = round(self.seconds / TICK) + 1, round(self.ramp / TICK)
        times = TICK * np.arange(driving + braking)
        windows = times[:, None] + self.ramp * np.linspace(-0.5, 0.5, 25)
        step, turn = (
            np.diff(np.interp(windows, ends, totals).mean(axis=1), prepend=0)
            for totals in (distances, turns)
        )
        noise = np.random.default_rng(seed).normal(size=(2, driving)) * drift.noise
        noise = np.pad(noise, ((0, 0), (0, braking)))
        step = step * (1 + drift.scale)
        turn = turn * (1 + drift.turn_scale) + step * (drift.curvature + noise[1])
        heading = turn.cumsum()
        place = (step * (1 + noise[0]) * np.exp(1j * (heading - turn / 2))).cumsum()
        driven = np.interp(times, ends, np.abs(np.diff(distances, prepend=0)).cumsum())
        return np.column_stack([place.real, place.imag + drift.creep * driven, heading])


def pose_at(ticks: Floats, time: float) -> Pose:
    """Interpolates what `Route.integrate` gives."""
    tick = min(max(time / TICK, 0), len(ticks) - 1.000001)
    before, after = ticks[int(tick)], ticks[int(tick) + 1]
    x, y, heading = before + tick % 1 * (after - before)
    return level_pose((x, y, BASE_HEIGHT), heading)


def out_and_back(*stops: float, speed: float = 0.5, bend: float = 0.04) -> Route:
    """Forwards and in reverse along one path, which bends left by `bend` radians a metre.

    `stops` are the distances along that path at which the robot changes direction or ends.
    """
    steps = np.diff((0, *stops)).tolist()
    return Route([straight(step, speed)._replace(turn=step * bend) for step in steps])


def passes(count: int, length: float, spacing: float = 0.8, speed: float = 1.0) -> Route:
    """Back and forth along x from rest to rest, with each pass `spacing` farther along y."""
    legs = [straight(length, speed)]
    for number in range(count - 1):
        u_turn = Leg(_U_TURN_SECONDS, np.pi * spacing / 2, np.pi * (-1) ** number)
        legs += [u_turn, straight(length, speed)]
    return Route([pause(0.22), *legs, pause(0.24)], ramp=0.48)
