"""The part of the frame that the detector looks at."""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import NamedTuple

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.errors import RumexError

_ROUNDING = 1e-6


class Window(NamedTuple):
    """A rectangle of whole pixels."""

    left: int
    top: int
    width: int
    height: int

    def cut(self, image: RgbImage) -> RgbImage:
        return image[self.top : self.top + self.height, self.left : self.left + self.width]

    def reduced(self, factor: int) -> Window:
        """The same part of a picture whose sides were divided by `factor`."""
        return Window(*(pixels // factor for pixels in self))


@dataclass(frozen=True)
class Region:
    """A rectangle in fractions of the frame, so that it stays valid at any resolution."""

    x: float = 0.0
    y: float = 0.0
    width: float = 1.0
    height: float = 1.0

    def __post_init__(self) -> None:
        spans = (self.x, self.width), (self.y, self.height)
        if not all(0 <= start < start + extent <= 1 + _ROUNDING for start, extent in spans):
            raise RumexError(
                f"The region {self} does not lie inside the frame. "
                "Give X,Y,W,H as fractions of it, such as 0.25,0,0.5,1."
            )

    @classmethod
    def parse(cls, text: str) -> Region:
        try:
            x, y, width, height = map(float, text.split(","))
        except ValueError:
            raise RumexError(
                f"The region '{text}' is not four numbers. "
                "Give X,Y,W,H as fractions of the frame, such as 0.25,0,0.5,1."
            ) from None
        return cls(x, y, width, height)

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in astuple(self))

    def within(self, image: RgbImage) -> Window:
        return self.window_in(size_of(image))

    def window_in(self, size: Size) -> Window:
        frame_width, frame_height = size
        left, width = _whole_pixels(self.x, self.width, frame_width)
        top, height = _whole_pixels(self.y, self.height, frame_height)
        return Window(left, top, width, height)


def _whole_pixels(start: float, extent: float, total: int) -> tuple[int, int]:
    first = min(round(start * total), total - 1)
    return first, max(round((start + extent) * total) - first, 1)
