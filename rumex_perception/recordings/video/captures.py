"""Opens a video with OpenCV, and steps through it past any damage."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from rumex_perception.recordings.frames import NoImages

_LONGEST_DAMAGE = 10_000  # frames in a row


class Grab(NamedTuple):
    time: float  # in ms
    failures: int  # the unreadable frames just before this one


def native_name(path: Path) -> str:
    """The path for FFmpeg. It is absolute, so that a name with a colon is not read as a URL."""
    name = str(path.absolute())
    try:
        name.encode()
    except UnicodeEncodeError:  # OpenCV would crash
        raise NoImages(f"The name of {path} is not UTF-8. Rename the video.") from None
    return name


def open_capture(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(native_name(path), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between versions
    return capture


def packets_of(path: Path) -> list[Grab]:
    """Each frame that the file holds, even if an edit list hides it. Nothing is decoded."""
    capture = cv2.VideoCapture(native_name(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    return list(grabs(capture, int(capture.get(cv2.CAP_PROP_FRAME_COUNT))))


def grabs(capture: cv2.VideoCapture, expected: int) -> Iterator[Grab]:
    """OpenCV fails at a damaged frame just as at the end. So this tries on while frames are due."""
    failures = 0
    while failures <= min(max(expected, 1), _LONGEST_DAMAGE):
        if capture.grab():
            yield Grab(capture.get(cv2.CAP_PROP_POS_MSEC), failures)
            failures, expected = 0, expected - 1
        else:
            failures += 1
