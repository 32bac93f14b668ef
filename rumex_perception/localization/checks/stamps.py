"""Tells one frame with a wrong stamp from a pause, and from time that has started again."""

import statistics
from collections import deque

from rumex_perception.localization.faults import Fault
from rumex_perception.mapping import PlantMap
from rumex_perception.mapping.dead_reckoning import HISTORY

_JITTER = 0.25  # seconds by which a stamp may be ahead of its time without being noticed
_PAUSE = 3  # usual intervals
_RESTART = 3  # frames in a row, in order among themselves, that show that time has jumped back
_OTHERS_SILENT = 0.5  # seconds for which any other camera must have stopped adding to the map

TIME_JUMPED_BACK = Fault("location", "time jumped back", "Time jumped back; plants are forgotten.")


class StampCheck:
    """Needs only the stamp, so that it can be asked before a frame's geometry is waited for."""

    def __init__(self, plant_map: PlantMap) -> None:
        self._map = plant_map
        self._last: float | None = None  # the newest stamp that was in order
        self._intervals: deque[float] = deque(maxlen=5)
        self._dropped: list[float] = []  # the stamps since then, as far as they rise
        self._map_stamp: float | None = None  # when the first of those was dropped

    def check(self, stamp: float) -> Fault | None:
        map_stamp = self._map.odometry.stamp
        trails = map_stamp is not None and stamp < map_stamp - HISTORY
        if stamp > 0 and not trails and self._follows_on(stamp):
            self._last, self._dropped = stamp, []
            return None
        newest = max(self._last or 0, map_stamp or 0)
        if stamp > 0 and self._has_restarted(stamp, newest):
            return TIME_JUMPED_BACK
        found = f"{stamp - newest:+.2f} s from the last" if stamp > 0 else "not set"
        text = f"A frame was dropped: its stamp is {found}. If this lasts, check the clocks."
        return Fault("camera", "stamp out of order", text)

    def _follows_on(self, stamp: float) -> bool:
        """A stamp far ahead is believed only once the next frame bears it out."""
        if self._last is None:
            return True
        before = max([self._last, *(dropped for dropped in self._dropped if dropped < stamp)])
        usual = statistics.median(self._intervals or [stamp - before])
        borne_out = before > self._last
        if stamp <= self._last or not (borne_out or stamp - before <= max(_PAUSE * usual, _JITTER)):
            return False
        self._intervals.append(stamp - before)
        return True

    def _has_restarted(self, stamp: float, newest: float) -> bool:
        """While another camera goes on in the old time, it is this camera's clock that is wrong."""
        map_stamp = self._map.odometry.stamp
        if not self._dropped or stamp <= self._dropped[-1] or map_stamp != self._map_stamp:
            self._dropped, self._map_stamp = [], map_stamp
        self._dropped.append(stamp)
        patience = _OTHERS_SILENT if self._map.camera_count > 1 else 0
        first = self._dropped[0]
        return (
            len(self._dropped) >= _RESTART and first < newest - _JITTER and stamp - first > patience
        )
