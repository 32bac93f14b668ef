"""Where the simulated field lies on the earth, and how good the robot's fixes are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pyproj import Geod
from scipy.spatial.transform import Rotation

from rumex_perception.arrays import Floats

EARTH = Geod(ellps="WGS84")
_WANDER_SECONDS = 60


class Antenna(NamedTuple):
    topic: str = "sensors/gps_0/fix"  # under the robot's namespace
    frame: str = "gps_0_link"
    place: tuple[float, float, float] = (-0.3, 0.2, 0.9)  # in base_link
    in_tf: bool = True


class Bias(NamedTuple):
    """Fixes that are off for a while, as with RTK float, or throughout, as when the base moved."""

    shift: tuple[float, float, float]  # metres in the field's frame
    start: float = -np.inf
    end: float = np.inf
    stated: float | None = None  # the standard deviation that the receiver states meanwhile


@dataclass(frozen=True)
class SimulatedGnss:
    deviation: float = 0.02  # a fix's standard deviation, in metres
    gap: tuple[float, float] = (0, 0)  # the seconds between which there are no fixes
    rate: float = 5.0
    antennas: tuple[Antenna, ...] = (Antenna(),)
    origin: tuple[float, float] = (12.15, 55.91)  # the field's longitude and latitude
    bearing: float = 20.0  # of the field's x, in degrees from east towards north
    latency: float = 0.0  # seconds from measuring a fix until it is recorded
    stamp_error: float = 0.0  # seconds by which stamps are late; `latency` if stamped on arrival
    wander: float = 0.0  # the standard deviation of an error that lasts for about a minute
    biases: tuple[Bias, ...] = ()
    stated: float | None = None  # the standard deviation in the messages, if not the true one
    status: int = 2  # NavSatStatus: 0 plain, 1 SBAS, 2 RTK
    covariance_type: int = 2  # 1 is approximated, 2 known
    slope: float = 0.0  # of the field, in degrees; TF stays planar, as a Husky's does
    uphill: float = 0.0  # in degrees from the field's x towards its y
    imu: str = ""  # what an IMU gives: "orientation" as well, or "acceleration" alone

    @property
    def level_from_field(self) -> Floats:
        """The rotation that tilts the field's plane about its origin."""
        uphill = np.radians(self.uphill)
        axis = np.array([np.sin(uphill), -np.cos(uphill), 0])
        return Rotation.from_rotvec(np.radians(self.slope) * axis).as_matrix()

    def errors(self, times: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The fixes' errors at these times, N x 3, and the standard deviations that they state."""
        errors = rng.normal(0, self.deviation, (len(times), 3))
        stated = np.full(len(times), self.stated or np.hypot(self.deviation, self.wander))
        wandered = np.zeros(3)
        for row, kept in enumerate(np.exp(-np.diff(times, prepend=-np.inf) / _WANDER_SECONDS)):
            wandered = kept * wandered + rng.normal(0, self.wander * np.sqrt(1 - kept**2), 3)
            errors[row] += wandered
        for bias in self.biases:
            during = (bias.start <= times) & (times < bias.end)
            errors[during] += bias.shift
            stated[during] = bias.stated or stated[during]
        return errors, stated

    def degrees(self, places: ArrayLike) -> Floats:
        """Longitudes and latitudes of N places in the field's frame."""
        places = np.asarray(places, float)
        x, y = (places @ self.level_from_field[:2, : places.shape[1]].T).T
        azimuths = (90 - self.bearing - np.degrees(np.arctan2(y, x))).tolist()
        longitudes, latitudes = ([part] * len(x) for part in self.origin)
        ends = EARTH.fwd(longitudes, latitudes, azimuths, np.hypot(x, y).tolist())
        return np.column_stack(ends[:2])
