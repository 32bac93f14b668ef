"""Puts the pictures of a bag's cameras side by side, so that one video shows them all."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.drawing import draw_status
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region
from rumex_perception.recordings.video.writer import encodable_size

_MOST_IN_ONE_ROW = 3


class Mosaic:
    """A grid with a tile for each topic. Every tile has the shape of the first picture.

    The grid is emitted just before a tile would lose a picture that has not been shown. So every
    picture is shown, the fastest camera sets the rate, and a slower camera's picture is repeated.
    """

    def __init__(self, topics: Sequence[str], emit: Callable[[RgbImage], None]) -> None:
        self._topics, self._emit = topics, emit
        count = len(topics)
        self._columns = count if count <= _MOST_IN_ONE_ROW else math.ceil(math.sqrt(count))
        self._rows = math.ceil(count / self._columns)
        self._tiles = np.zeros((0, 0, 0, 3), np.uint8)
        self._unshown: set[str] = set()

    def add(self, topic: str, image: RgbImage) -> None:
        if topic in self._unshown:
            self.flush()
        if not len(self._tiles):
            (width, height), columns, rows = size_of(image), self._columns, self._rows
            width, height = encodable_size((width * columns, height * rows))
            self._tiles = np.zeros((rows * columns, height // rows, width // columns, 3), np.uint8)
        tile = Letterbox.fit(Region().within(image), size_of(self._tiles[0])).cut(image)
        self._tiles[self._topics.index(topic)] = draw_status(tile, topic, good=True)
        self._unshown.add(topic)

    def flush(self) -> None:
        """Emits the grid if it holds a picture that has not been shown."""
        if self._unshown:
            rows = np.split(self._tiles, self._rows)
            self._emit(np.vstack([np.hstack(list(row)) for row in rows]))
            self._unshown.clear()
