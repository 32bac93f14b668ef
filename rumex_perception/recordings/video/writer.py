"""Writes drawn frames as an MPEG-4 video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.errors import RumexError
from rumex_perception.files import new_file
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region
from rumex_perception.recordings.video.captures import native_name, packets_of
from rumex_perception.recordings.video.containers import mark_as_drawing

_CODEC = cv2.VideoWriter.fourcc(*"mp4v")  # OpenCV's wheels have no H.264 encoder
_LONGEST_SIDE = 1920


@contextmanager
def video_writer(path: Path, rate: float, overwrite: bool) -> Iterator[Callable[[RgbImage], None]]:
    """Yields a function that adds a frame. Every frame is letterboxed to the first one's shape."""
    with new_file(path, overwrite) as draft:
        writer, size, count = cv2.VideoWriter(), (0, 0), 0

        def add(image: RgbImage) -> None:
            nonlocal size, count
            if not count:
                size = encodable_size(size_of(image))
                if not writer.open(native_name(draft), cv2.CAP_FFMPEG, _CODEC, rate, size):
                    raise RumexError(f"{path} can't be written. Give --draw a folder instead.")
            fitted = Letterbox.fit(Region().within(image), size).cut(image)
            writer.write(cv2.cvtColor(fitted, cv2.COLOR_RGB2BGR))
            count += 1

        try:
            yield add
        finally:
            writer.release()
        if len(packets_of(draft)) != count:  # OpenCV does not report a failed write
            raise RumexError(f"{path} could not be written whole. Check that its disk has room.")
        mark_as_drawing(draft)


def encodable_size(size: Size) -> Size:
    """The size reduced to at most 1920 pixels a side, with the even sides that the codec needs."""
    scale = min(_LONGEST_SIDE / max(size), 1)
    width, height = (max(round(side * scale / 2), 8) * 2 for side in size)
    return width, height
