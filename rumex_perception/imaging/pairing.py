"""Pairs one camera's colour and depth messages by their stamps, without waiting for either."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from rumex_perception.imaging.headers import seconds_of

_SAME_STAMP = 0.016  # seconds; under half a frame at 30 Hz
_MOST_WAITING = 128  # colour messages that a late depth message can still reach


@dataclass(eq=False)
class ImagePair:
    """A colour message and its depth message. Any thread may wait for `has_depth`."""

    color: Any
    depth: Any = None  # filled in when it arrives
    has_depth: threading.Event = field(default_factory=threading.Event)

    def offer(self, depth: Any) -> None:
        """Takes the depth message if the stamps match and the pair has none yet."""
        apart = abs(seconds_of(depth.header) - seconds_of(self.color.header))
        if self.depth is None and apart < _SAME_STAMP:
            self.depth = depth
            self.has_depth.set()


class DepthPairing:
    """Takes messages in any order, from one thread.

    It keeps the newest `kept_depths` depth messages. It refers to a pair only weakly, so a frame
    that the caller drops is freed at once.
    """

    def __init__(self, kept_depths: int = 6) -> None:
        self._depths: deque[Any] = deque(maxlen=kept_depths)
        self._waiting: deque[weakref.ref[ImagePair]] = deque(maxlen=_MOST_WAITING)

    @property
    def has_seen_depth(self) -> bool:
        return bool(self._depths)

    def add_color(self, color: Any) -> ImagePair:
        """Returns at once. If the depth comes later, `add_depth` fills it in."""
        pair = ImagePair(color)
        for depth in reversed(self._depths):
            pair.offer(depth)
        if pair.depth is None:
            self._waiting.append(weakref.ref(pair))
        return pair

    def add_depth(self, depth: Any) -> None:
        self._depths.append(depth)
        for reference in self._waiting:
            if pair := reference():
                pair.offer(depth)
