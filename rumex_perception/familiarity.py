"""Notices when a model is used on a field that is unlike the one it was adapted to."""

from collections import deque

import numpy as np

from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import Reduced
from rumex_perception.imaging.statistics import measure
from rumex_perception.leaves import Leaves

DRIFT_LIMIT = 3.0  # standard deviations

_FEWEST_FRAMES, _FEWEST_LEAVES = 3, 20
# This floor on the standard deviation is a fraction of the mean. A short, uniform recording
# understates how much a field varies.
_MIN_RELATIVE_STD = 0.04
_LEAF_RATIO = 1.8  # by which the median leaf may be longer or shorter than in the model's field
_FIRST_FRAMES, _THEN_EVERY = 20, 10  # of a recording, since measuring a frame takes time


class FieldWatch:
    """Compares medians over the last `window` frames, which ignores a shadow or a bare patch."""

    def __init__(self, detector: Detector, window: int = 2000) -> None:
        self.detector = detector
        self._scenes: deque[dict[str, float]] = deque(maxlen=window)
        self._leaf_lengths: deque[float] = deque(maxlen=10 * window)  # in the input's pixels
        self._offered = 0

    def observe(self, picture: Reduced, leaves: Leaves) -> None:
        if self.detector.model.info.scene is None:
            return
        letterbox = self.detector.letterbox(picture.image)
        self._scenes.append(measure(letterbox.window.cut(picture.image)))
        self._leaf_lengths.extend(leaves.length * letterbox.scale / picture.factor)

    def sample(self, picture: Reduced, leaves: Leaves) -> None:
        """Observes some of the frames that it is given."""
        if self._offered < _FIRST_FRAMES or self._offered % _THEN_EVERY == 0:
            self.observe(picture, leaves)
        self._offered += 1

    def warning(self, limit: float = DRIFT_LIMIT) -> str | None:
        if not (departures := self._scene_departures(limit) + self._leaf_departures()):
            return None
        return (
            f"The scene is unlike the one that the model was adapted to: {', '.join(departures)}. "
            "Check the lens and the exposure. In another field, adapt again or use the starter."
        )

    def _scene_departures(self, limit: float) -> list[str]:
        expected = self.detector.model.info.scene
        if expected is None or len(self._scenes) < _FEWEST_FRAMES:
            return []
        found = []
        for name, spread in expected:
            now = np.median([scene[name] for scene in self._scenes])
            deviation = max(spread.deviation, _MIN_RELATIVE_STD * spread.mean)
            if abs(now - spread.mean) > limit * deviation:
                found.append(f"{name} is {now:.3g} and was {spread.mean:.3g}")
        return found

    def _leaf_departures(self) -> list[str]:
        expected = self.detector.model.info.leaf_length
        if expected is None or len(self._leaf_lengths) < _FEWEST_LEAVES:
            return []
        now = float(np.median(self._leaf_lengths))
        if 1 / _LEAF_RATIO <= now / expected <= _LEAF_RATIO:
            return []
        return [f"leaves are {now:.0f} px long in the model's input and were {expected:.0f}"]
