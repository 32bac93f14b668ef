"""Whether the camera is still live."""

from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.thumbnail import Thumbnail

_MOVED = 0.02  # metres; a simulator's parked robot may well repeat its picture
_FROZEN_PICTURE = Fault(
    "camera",
    "frozen picture",
    "The same picture keeps arriving while the robot moves. Restart the camera or its driver.",
    serious=True,
)


class FrozenCheck:
    def __init__(self) -> None:
        self._first: tuple[FrameGeometry, Thumbnail] | None = None  # to show the current picture

    def check(self, frame: FrameGeometry, picture: Thumbnail) -> Fault | None:
        if self._first is None or not picture.repeats(self._first[1]):
            self._first = frame, picture
        step = frame.odometry.step_since(self._first[0].odometry)
        return _FROZEN_PICTURE if frame.odometry.length_of(step) > _MOVED else None
