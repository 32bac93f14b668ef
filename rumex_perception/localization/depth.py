"""A depth image. Only the pixels that are asked for are converted to metres."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rumex_perception.arrays import Floats, Size, size_of
from rumex_perception.imaging.messages import BadImage, decode_depth
from rumex_perception.localization.faults import Fault

_NEIGHBOURS = np.arange(-2, 3)[:, None]
_FEWEST_VALID = 3  # in sunlight, lone returns are noise


@dataclass(frozen=True, eq=False)
class Depth:
    values: NDArray[Any]  # height x width, aligned to the colour image; 0 and NaN are invalid
    unit: float = 1.0  # metres

    @classmethod
    def from_message(cls, message: Any) -> Depth:
        return cls(*decode_depth(message))

    @classmethod
    def aligned_to(cls, message: Any, size: Size, frame_id: str) -> Depth | Fault:
        """The message's depth, if it is readable and has the colour image's size and frame."""
        try:
            depth = cls.from_message(message)
        except BadImage as error:
            return Fault("location", "bad depth", str(error))
        own_size, own_frame = size_of(depth.values), message.header.frame_id
        if (own_size, own_frame) == (size, frame_id):
            return depth
        text = (
            f"Depth ({own_size[0]}x{own_size[1]} in '{own_frame}') is not aligned to the image "
            f"({size[0]}x{size[1]} in '{frame_id}'), so the ground plane is used. "
            "Turn on the driver's depth alignment."
        )
        return Fault("location", "unaligned depth", text)

    def at(self, columns: NDArray[Any], rows: NDArray[Any]) -> Floats:
        """Metres, NaN where invalid or outside the image."""
        values = self._stored(columns, rows)
        return np.where(values > 0, values * np.float32(self.unit), np.nan)

    def around(self, pixels: Floats) -> Floats:
        """The median of each pixel's valid neighbours, in metres."""
        columns, rows = np.floor(pixels).astype(int).T[:, None] + _NEIGHBOURS
        samples = self._stored(columns, rows[:, None]).reshape(_NEIGHBOURS.size**2, -1)
        valid = (samples > 0).sum(axis=0)
        middle = -((valid + 1) // 2)  # counted from the end, since invalid values sort first
        medians = np.sort(samples.T)[np.arange(len(pixels)), middle]
        return np.where(valid >= _FEWEST_VALID, medians * np.float32(self.unit), np.nan)

    def _stored(self, columns: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """Raw values, 0 or less where invalid or outside the image. The arguments broadcast."""
        height, width = self.values.shape
        inside = ((columns >= 0) & (columns < width)) & ((rows >= 0) & (rows < height))
        values = self.values.take(rows * width + columns, mode="clip")
        return np.where(inside & np.isfinite(values), values, 0)
