"""From one frame's plants and geometry to tracked roots. The node and offline tools share it."""

from __future__ import annotations

import statistics
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.imaging.photos import Reduced
from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.measurements import Measurements, Tracks
from rumex_perception.localization.motion import MotionCheck
from rumex_perception.localization.settings import LocalizerSettings
from rumex_perception.localization.stamps import StampOrder, Timing
from rumex_perception.localization.thumbnail import Thumbnail
from rumex_perception.localization.tracking import Tracker
from rumex_perception.plants import Plant

_EARLY = 0.9  # of a period; stamps jitter
TIME_JUMPED_BACK = Fault("location", "time jumped back", "Time jumped back; plants are forgotten.")


@dataclass(frozen=True, eq=False)
class Localization:
    """What came of one frame."""

    tracks: Tracks | None = None  # the plants near the robot; None if the faults prevent a list
    faults: tuple[Fault, ...] = ()
    # The rest is given only if the frame counted as a look at the ground.
    footprint: Floats | None = None  # that ground's corners, 4 x 3 in the fixed frame
    measurements: Measurements | None = None
    fed: Mapping[int, int] = field(default_factory=dict)  # from a row of the plants to a track's id
    merged: Mapping[int, int] = field(default_factory=dict)  # from an id that ended to its heir


class Localizer:
    def __init__(self, settings: LocalizerSettings | None = None) -> None:
        self._tracker = Tracker(settings or LocalizerSettings())
        self.reset()

    def configure(self, settings: LocalizerSettings) -> None:
        """Takes effect from the next frame, and keeps the plants."""
        self._tracker.settings = settings

    def reset(self) -> None:
        """Forget every plant, as for another fixed frame. Ids are never used again."""
        self._tracker.reset()
        self._stamps, self._motion, self._mount = StampOrder(), MotionCheck(), _MountCheck()
        self._admitted: float | None = None
        self._listed: Tracks | None = None
        self._next_look = 0.0

    def admit(self, stamp: float) -> Fault | None:
        """Why a frame with this stamp is dropped, if it is.

        `update` asks this itself. Ask first if the frame's geometry would have to be waited for.
        """
        timing, last = self._stamps.judge(stamp), self._stamps.last
        if timing is Timing.IN_ORDER:
            self._admitted = stamp
            return None
        if timing is Timing.RESTARTED:
            self.reset()
            return TIME_JUMPED_BACK
        found = f"{stamp - last:+.2f} s from the last" if stamp > 0 and last else "not set"
        text = f"A frame was dropped: its stamp is {found}. If this lasts, check the clocks."
        return Fault("camera", "stamp out of order", text)

    def update(
        self, plants: Iterable[Plant], frame: FrameGeometry, image: RgbImage | Reduced
    ) -> Localization:
        """Take the next frame: the plants that were found in `image`, and its geometry.

        `plants` is read only for a frame that counts as a look, so it may be a generator.
        """
        image = image if isinstance(image, Reduced) else Reduced(image)
        if fault := self._unusable(frame, image):
            return Localization(faults=(fault,))
        if frame.stamp < self._next_look and self._motion.foresees(frame):
            return Localization(self._listed)
        result = self._look(plants, frame, image)
        period = _EARLY / self._tracker.settings.look_rate if result.footprint is not None else 0
        self._listed, self._next_look = result.tracks, frame.stamp + period
        return result

    def remembered(self) -> Tracks:
        """Every confirmed plant since the last reset, at the place where it was last listed."""
        return self._tracker.remembered()

    def _look(self, plants: Iterable[Plant], frame: FrameGeometry, image: Reduced) -> Localization:
        picture = Thumbnail.of(image, frame.window)
        blind = picture.check()
        motion = self._motion.update(frame, None if blind else picture)
        if motion.jump is not None:
            self._tracker.follow(motion.jump)
        if motion.lost:
            self._tracker.suspend()
        if blind or motion.fault or motion.suspect:
            tracks, faults = self._tracker.coast(frame), tuple(filter(None, (blind, motion.fault)))
            return Localization(None if faults else tracks, faults)

        measurements = frame.locate(list(plants))
        update = self._tracker.update(measurements, frame)
        faults = self._mount.faults(frame, self._tracker.settings.mount_tolerance)
        return Localization(
            update.listed, faults, frame.footprint, measurements, update.fed, update.merged
        )

    def _unusable(self, frame: FrameGeometry, image: Reduced) -> Fault | None:
        late = None if frame.stamp == self._admitted else self.admit(frame.stamp)
        self._admitted = None
        return late or frame.camera.check_size(image.size) or frame.extrinsics.check()


class _MountCheck:
    """Once a second, compares the ground that depth shows with the mount's."""

    def __init__(self) -> None:
        self._levels: deque[float] = deque(maxlen=5)
        self._due = 0.0

    def faults(self, frame: FrameGeometry, tolerance: float) -> tuple[Fault, ...]:
        if frame.stamp < self._due:
            return ()
        self._due = frame.stamp + 1
        measured = frame.ground.worst_level() if frame.ground else None
        if measured is None:
            return ()
        self._levels.append(measured)
        level = statistics.median(self._levels)
        if abs(level) <= tolerance:
            return ()
        text = (
            f"Depth and the mount disagree: depth puts the ground {abs(level):.2f} m "
            f"{'higher' if level > 0 else 'lower'}. Check the camera's mount and base_height."
        )
        return (Fault("location", "depth and mount disagree", text),)
