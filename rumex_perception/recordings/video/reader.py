"""Decodes a video's frames in any order, with the camera's rotation applied."""

from __future__ import annotations

import logging
import os
import threading
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

import cv2

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.photos import MAX_PIXELS, BadImage
from rumex_perception.recordings.frames import Frame, NoImages
from rumex_perception.recordings.video.containers import has_video_header, native_name, packet_times

logger = logging.getLogger(__name__)

_SEEK_COST = 60  # frames; decoding this many is about as quick as seeking
_SEEK_MARGINS = (4, 60, 900)  # frames; larger margins are tried while a seek overshoots
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Video:
    source: str
    path: Path
    frame_count: int
    seconds: float
    times: list[float] = field(default_factory=list)  # the decoded frames' times so far, in ms

    @classmethod
    def open(cls, path: Path, source: str) -> Video:
        if not has_video_header(path):
            raise NoImages(f"{path} is not an MP4, MOV, AVI or MKV video. Copy it again.")
        capture = _capture(path)
        if not capture.isOpened() or not (times := packet_times(path)):
            raise NoImages(f"{path} holds no video that can be read. If it was cut, copy it again.")
        width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if width * height > MAX_PIXELS:
            raise NoImages(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Scale it down.")
        if not capture.grab():
            raise NoImages(f"The video in {path} can't be decoded. Convert it to H.264.")
        rate = capture.get(cv2.CAP_PROP_FPS) or 1
        seconds = max(max(times), (len(times) - 1) / rate)  # an AVI's packets may have no times
        stated = capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate
        if stated - seconds > 1 + 1 / rate:  # the sound may run a little longer
            logger.warning("%s holds %.1f s of %.1f s; it may be cut.", path, seconds, stated)
        return cls(source, path, len(times), seconds)

    def frames(self) -> Iterator[Frame]:
        for number in range(self.frame_count):
            image, stamp = partial(self._image, number), partial(self._stamp, number)
            yield Frame(self.source, number, image, stamp, sequential=True)

    def _image(self, number: int) -> RgbImage:
        with _lock:
            return _decoder(self, os.getpid()).image(number)

    def _stamp(self, number: int) -> int:
        with _lock:
            if number >= len(self.times):
                _decoder(self, os.getpid()).go_to(number)
        return round(self.times[number] * 1e6)


@lru_cache(maxsize=1)  # only one decoder is kept, since each buffers many frames
def _decoder(video: Video, process: int) -> _Decoder:
    """`process` gives a forked process its own decoder, since the two would share a file offset."""
    return _Decoder(video)


class _Decoder:
    """Gives exact random access, although OpenCV's seeking assumes a constant frame rate.

    A phone's frame rate varies. So the decoder seeks only among frames that it has decoded before,
    and uses their known times to find out where a seek has landed.
    """

    def __init__(self, video: Video) -> None:
        self._video = video
        self._end = video.frame_count  # the first frame number that can't be decoded
        self._rewind()

    def image(self, number: int) -> RgbImage:
        self.go_to(number)
        decoded, pixels = self._capture.retrieve()
        if not decoded:
            raise self._fault(number)
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)

    def go_to(self, number: int) -> None:
        if number >= self._end:
            raise self._fault(number)
        times = self._video.times
        known = min(number, len(times) - 1)
        if number < self._position or known > self._position + _SEEK_COST:
            self._seek_before(known)
        while self._position < number:
            self._position += 1
            if not self._capture.grab():
                self._end = self._position
                raise self._fault(number)
            if self._position == len(times):
                times.append(self._capture.get(cv2.CAP_PROP_POS_MSEC))

    def _seek_before(self, number: int) -> None:
        times = self._video.times
        for start in (number - margin for margin in _SEEK_MARGINS if margin < number):
            self._capture.set(cv2.CAP_PROP_POS_MSEC, times[start])
            if self._capture.grab():
                time = self._capture.get(cv2.CAP_PROP_POS_MSEC)
                self._position = bisect_left(times, time)
                if (
                    0 < self._position <= number
                    and times.count(time) == 1
                    and times[self._position] == time
                ):
                    return
        self._rewind()

    def _rewind(self) -> None:
        self._capture, self._position = _capture(self._video.path), -1

    def _fault(self, number: int) -> BadImage:
        return BadImage(f"{self._video.source}, frame {number} can't be decoded.")


def _capture(path: Path) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(native_name(path), cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # the default differs between versions
    return capture
