"""From one camera's frames to votes in the plant map. The node and the offline tools share it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.imaging.photos import Reduced
from rumex_perception.localization.checks.exposure import ExposureCheck
from rumex_perception.localization.checks.frozen import FrozenCheck
from rumex_perception.localization.checks.mount import GroundLevelCheck, MountCheck
from rumex_perception.localization.checks.odometry import OdometryCheck
from rumex_perception.localization.checks.stamps import TIME_JUMPED_BACK, StampCheck
from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.settings import LocalizerSettings
from rumex_perception.localization.thumbnail import Thumbnail
from rumex_perception.mapping import OpticalFlow, PlantMap, Sighting, Tracks
from rumex_perception.plants import Plant

_EARLY = 0.9  # of a period, since stamps jitter
_POSE_LOST = Fault(
    "location",
    "pose lost",
    "The pose changed in a way that can't be followed, so plants are dropped until they are seen "
    "again. Check odometry, and that frames and TF arrive steadily.",
    serious=True,
)


@dataclass(frozen=True, eq=False)
class Localization:
    """What came of one frame."""

    tracks: Tracks | None = None  # the plants near the robot; None if the faults prevent a list
    faults: tuple[Fault, ...] = ()
    # The rest is given only if the frame's roots were measured.
    footprint: Floats | None = None  # the corners of the ground in view, 4 x 3 in the fixed frame
    associations: Mapping[int, Sighting] = field(default_factory=dict)  # by id


class Localizer:
    """Give each of a robot's cameras its own, and all of them the same `plant_map`."""

    def __init__(
        self, settings: LocalizerSettings | None = None, plant_map: PlantMap | None = None
    ) -> None:
        self.plant_map = plant_map or PlantMap()
        self._camera = self.plant_map.add_camera()
        self._settings = settings or LocalizerSettings()
        self._admitted: float | None = None  # the stamp that `admit` has just accepted
        self._last_stamp: float | None = None  # of the last frame that reached the map
        self._start_afresh()
        if settings:
            self.configure(settings)

    def configure(self, settings: LocalizerSettings) -> None:
        """Takes effect from the next frame, for the plant map too, and keeps the plants."""
        self._settings = self.plant_map.settings = settings
        self._ground_level.tolerance = settings.mount_tolerance

    def admit(self, stamp: float) -> Fault | None:
        """Why a frame with this stamp is dropped, if it is.

        `update` asks this itself. Ask first if the frame's geometry would have to be waited for.
        """
        if self._map_resets != self.plant_map.resets:
            self._start_afresh()
        fault = self._stamps.check(stamp)
        if fault is TIME_JUMPED_BACK:
            self.plant_map.reset()
        self._admitted = None if fault else stamp
        return fault

    def needs_depth(self, frame: FrameGeometry, has_leaves: bool) -> bool:
        """Whether `update` would use this frame's depth, which is costly to decompress."""
        return self._is_due(frame) and (has_leaves or frame.stamp >= self._ground_level.due)

    def update(
        self, plants: Iterable[Plant], frame: FrameGeometry, image: RgbImage | Reduced
    ) -> Localization:
        """Takes the next frame: the plants that were found in `image`, and its geometry.

        `plants` is read only if the frame's roots are measured, so it may be a generator.
        """
        picture = Thumbnail.of(
            image if isinstance(image, Reduced) else Reduced(image), frame.window
        )
        if fault := self._check_stamp(frame.stamp) or MountCheck().check(frame, picture):
            return Localization(faults=(fault,))
        plant_map, blind = self.plant_map, ExposureCheck().check(frame, picture)
        if not blind and not self._is_due(frame):
            return Localization(plant_map.listed(plant_map.odometry.state_at(frame.odometry)))

        blind = blind or self._frozen.check(frame, picture)
        fault = blind or self._odometry.check(frame, picture)
        flow = OpticalFlow() if blind else self._odometry.flow
        state = plant_map.move(self._camera, frame.odometry, flow)
        seconds = frame.stamp - (self._last_stamp or frame.stamp)
        self._last_stamp, self._next_due = frame.stamp, 0.0
        if fault or plant_map.odometry.lost:
            return Localization(faults=(fault or _POSE_LOST,))
        if self._odometry.suspect:
            return Localization(plant_map.listed(state))

        associations = plant_map.observe(self._camera, frame.observe(list(plants)), state, seconds)
        self._next_due = frame.stamp + _EARLY / self._settings.look_rate
        warnings = tuple(filter(None, [self._ground_level.check(frame, picture)]))
        return Localization(plant_map.listed(state), warnings, frame.footprint, associations)

    def _is_due(self, frame: FrameGeometry) -> bool:
        """Roots are measured `look_rate` times a second, and whenever the pose is a surprise."""
        odometry = self.plant_map.odometry
        if frame.stamp >= self._next_due or odometry.lost:
            return True
        return not odometry.matches_prediction(frame.odometry)

    def _check_stamp(self, stamp: float) -> Fault | None:
        admitted = stamp == self._admitted and self._map_resets == self.plant_map.resets
        fault = None if admitted else self.admit(stamp)
        self._admitted = None
        return fault

    def _start_afresh(self) -> None:
        """Forgets earlier frames, which mean nothing once the map has been reset."""
        self._map_resets = self.plant_map.resets
        self._stamps, self._frozen = StampCheck(self.plant_map), FrozenCheck()
        self._odometry = OdometryCheck()
        self._ground_level = GroundLevelCheck(self._settings.mount_tolerance)
        self._admitted = self._last_stamp = None
        self._next_due = 0.0
