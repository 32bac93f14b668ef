"""The drives that tests and benchmarks share."""

from dataclasses import replace

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.poses import level_pose
from rumex_training.synthesis.drive.camera import SimulatedCamera
from rumex_training.synthesis.drive.frames import SimulatedFrame, during, frames_of
from rumex_training.synthesis.drive.gnss import Antenna, Bias, SimulatedGnss
from rumex_training.synthesis.drive.localizing import follow, reports_of
from rumex_training.synthesis.drive.pasture import Pasture
from rumex_training.synthesis.drive.photos import FieldPhotos
from rumex_training.synthesis.drive.route import (
    Drift,
    Route,
    arc,
    out_and_back,
    passes,
    reverse,
    spin,
    straight,
)
from rumex_training.synthesis.drive.simulation import SimulatedDrive

DEFAULT_CAMERA = SimulatedCamera(height=0.832, size=(1280, 720))  # as in config/site.yaml
SPACING = 0.8  # metres between the passes of a survey

DRIVES = {
    "depth": SimulatedDrive(),
    "no depth": SimulatedDrive().with_cameras(depth=False),
    "tilted": SimulatedDrive().with_cameras(tilt=30),
    "tilted, no depth": SimulatedDrive().with_cameras(tilt=30, depth=False),
    "drift and stamp error": SimulatedDrive(drift=Drift.of(0.02), stamp_error=0.03),
}

_FIXPOSITION = (
    Antenna("sensors/ins_0/gps_0/fix", "GNSS1", (0.25, 0.35, 0.8), in_tf=False),
    Antenna("sensors/ins_0/gps_1/fix", "GNSS2", (-0.3, -0.3, 0.8), in_tf=False),
)
_FLOAT = Bias((0.3, -0.27, 0.3), start=9, end=21)
GNSS_CONDITIONS = {
    "Honest RTK": SimulatedGnss(),
    "Stamped on arrival, 0.2 s late": SimulatedGnss(latency=0.2, stamp_error=0.2),
    "The satellites' time, 0.3 s behind": SimulatedGnss(latency=0.08, stamp_error=-0.3),
    "The satellites' time, 18 s ahead": SimulatedGnss(latency=0.12, stamp_error=18),
    "A 12° slope, by the IMU": SimulatedGnss(slope=12, uphill=70, imu="orientation"),
    "A 12° slope, by an accelerometer": SimulatedGnss(slope=12, uphill=200, imu="acceleration"),
    "A 12° slope, by the altitudes": SimulatedGnss(slope=12, uphill=-60),
    "RTK float, 0.4 m off for 12 s": SimulatedGnss(biases=(_FLOAT,)),
    "The same, stated as 0.1 m": SimulatedGnss(biases=(_FLOAT._replace(stated=0.1),)),
    "SBAS, made up as 0.1 m": SimulatedGnss(wander=0.7, stated=0.1, status=1, covariance_type=1),
    "Wandering 0.3 m, stated as 0.02": SimulatedGnss(wander=0.3, stated=0.02),
    "Two antennas without TF": SimulatedGnss(antennas=_FIXPOSITION),
    "Clock, slope, float and antennas at once": SimulatedGnss(
        antennas=_FIXPOSITION,
        latency=0.15,
        stamp_error=-7,
        biases=(_FLOAT,),
        slope=9,
        uphill=130,
        imu="orientation",
    ),
}


def survey_drive(
    count: int = 2, length: float = 3.0, seed: int = 0, gap: tuple[float, float] = (0, 0)
) -> SimulatedDrive:
    """`count` passes over scattered docks, with drifting odometry and no fixes during `gap`."""
    return SimulatedDrive(
        passes(count, length, SPACING),
        Pasture(scattered(count, length, seed), seed=seed),
        [replace(DEFAULT_CAMERA, size=(320, 180))],
        Drift.of(0.03, noise=0.03),
        SimulatedGnss(gap=gap),
        rate=6,
        start=1_750_000_000.0,
        margin=0.1,
        seed=seed,
    )


def scattered(count: int, length: float, seed: int = 0, apart: float = 0.55) -> Floats:
    """Roots all over the ground that `count` passes cover, many of them where two overlap."""
    low, high = (0.8, -0.35), (length - 0.6, (count - 1) * SPACING + 0.35)
    first, *others = np.random.default_rng(seed).uniform(low, high, (round(20 * length * count), 2))
    roots = [first]
    for root in others:
        if np.linalg.norm(np.subtract(roots, root), axis=1).min() > apart:
            roots.append(root)
    return np.array(roots)


def row_of_docks(photos: FieldPhotos, count: int | None = None, seed: int = 0) -> SimulatedDrive:
    """Straight along real docks that are 0.6 m apart, until the last has passed the tool."""
    rng = np.random.default_rng(seed)
    docks = [photos.docks[index] for index in rng.permutation(len(photos.docks))[:count]]
    roots = np.column_stack([1.6 + 0.6 * np.arange(len(docks)), rng.uniform(-0.3, 0.3, len(docks))])
    length = roots[-1, 0] + 1.4
    turf = photos.turf(docks, roots, corner=(0, -0.8), extent=(length + 1.5, 1.6))
    return SimulatedDrive(out_and_back(length, bend=0), Pasture(roots, turf=turf), [DEFAULT_CAMERA])


def three_cameras(drive: SimulatedDrive, stagger: float = 0.0) -> SimulatedDrive:
    """The drive with three copies of its camera, 0.9 m apart and `stagger` seconds in turn."""
    names = "left", "middle", "right"
    cameras = [
        replace(drive.camera, name=name, sideways=0.9 * (1 - n), delay=stagger * n)
        for n, name in enumerate(names)
    ]
    return replace(drive, cameras=cameras)


def long_way_round(
    seed: int, beside: float, error: float, count: int = 29, scatter: float = 0.3
) -> tuple[SimulatedDrive, list[SimulatedFrame]]:
    """Along a row of docks, round a loop, and along a row that is `beside` metres to its left.

    That is the same row if `beside` is 0. On the way round, odometry slips `error` metres right.
    """
    rng, along = np.random.default_rng(seed), 1.6 + 0.6 * np.arange(count)
    rows = [
        np.column_stack([along, y + rng.uniform(-scatter, scatter, count)]) for y in {0, beside}
    ]
    row, loop = straight(along[-1] + 1.4, 1), (arc(3, 180, 1), arc(3 - beside / 2, 180, 1))
    route = Route([row, loop[0], row, loop[1], row])
    drive = replace(
        DRIVES["no depth"], route=route, pasture=Pasture(np.vstack(rows), seed=seed), rate=6
    )

    def slipped(frame: SimulatedFrame) -> Floats:
        slip = np.interp(frame.time, (row.seconds, route.seconds - row.seconds), (0, error))
        return level_pose((0, -slip, 0), 0) @ frame.pose

    return drive, frames_of(drive, during(0, np.inf, pose=slipped))


def manoeuvres(seed: int) -> SimulatedDrive:
    """Reverses and turns among docks, with errors drawn as the default settings expect them."""
    rng = np.random.default_rng(seed)
    scale, turn_scale, curvature, stamp_error = rng.normal(0, (0.03, 0.03, 0.015, 0.03))
    turn = spin(rng.uniform(120, 180) * rng.choice((-1, 1)))
    legs = [straight(4, 1), reverse(4, 1), spin(20), straight(1, 1), turn, reverse(4, 1)]
    return replace(
        DRIVES["no depth"],
        route=Route(legs),
        pasture=Pasture(seed=seed),
        drift=Drift(scale, turn_scale, curvature, noise=0.1),
        stamp_error=stamp_error,
        rate=6,
        seed=seed,
    )


def plants_listed(gap: float, seed: int, blade: float) -> int:
    """How many plants a robot lists when parked over two docks `gap` apart, or over one if 0."""
    apart = gap / 2 * np.array([np.cos(seed), np.sin(seed)])
    roots = np.add((0.65, 0), [apart, -apart] if gap else [apart])
    drive = SimulatedDrive(out_and_back(0.4), Pasture(roots, blade, seed)).with_cameras(depth=False)
    parked = during(0, np.inf, shown=0, pose=drive.pose(0))
    _, plants = reports_of(follow(drive, frames_of(drive, parked)))[-1]
    return len(plants)
