"""Decodes a video's frames in any order, with the camera's rotation applied."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.photos import BadImage
from rumex_perception.recordings.frames import Frame, NoImages
from rumex_perception.recordings.video.captures import grabs, open_capture
from rumex_perception.recordings.video.colours import standard_colours
from rumex_perception.recordings.video.inventory import take_inventory
from rumex_perception.recordings.video.structure import ColourCodes, colour_codes, container_of

_SEEK_COST = 60  # frames; decoding this many is about as quick as seeking
_SEEK_MARGINS = (4, 60, 900)  # frames; larger margins are tried while a seek overshoots
_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Video:
    source: str
    path: Path
    colours: ColourCodes
    frame_count: int
    seconds: float
    stored: int  # frames in the file, including hidden and damaged ones
    can_seek: bool
    times: list[float]  # the decoded frames' times so far, in ms

    @classmethod
    def open(cls, path: Path, source: str) -> Video:
        # This comes first, since FFmpeg would follow a renamed playlist to other files or URLs.
        if not (container := container_of(path)):
            raise NoImages(f"{path} is not an MP4, MOV, AVI or MKV video. Copy it again.")
        return cls(source, path, colour_codes(path, container), *take_inventory(path, container))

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
            raise BadImage(f"{self._video.source}, frame {number} can't be decoded.")
        return standard_colours(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), self._video.colours)

    def go_to(self, number: int) -> None:
        times = self._video.times
        known = min(number, len(times) - 1)
        is_far_ahead = number < self._end and known > self._position + _SEEK_COST
        if self._video.can_seek and (number < self._position or is_far_ahead):
            self._seek_before(known)
        elif number < self._position:
            self._rewind()
        while self._position < number < self._end:
            self._step()
        if number >= self._end:
            raise BadImage(
                f"{self._video.source} is damaged: only {self._end} of its frames can be decoded."
            )

    def _step(self) -> None:
        times = self._video.times
        self._position += 1
        grab = next(grabs(self._capture, self._video.stored - self._position), None)
        is_known = self._position < len(times)
        if self._has_sought and is_known and not (grab and grab.time == times[self._position]):
            self._rewind()  # near damage, which frames come out depends on where decoding began
        elif grab is None:
            self._end = self._position
        elif not is_known:
            times.append(grab.time)

    def _seek_before(self, number: int) -> None:
        times = self._video.times
        for start in (number - margin for margin in _SEEK_MARGINS if margin < number):
            self._capture.set(cv2.CAP_PROP_POS_MSEC, times[start])
            if self._capture.grab():
                time = self._capture.get(cv2.CAP_PROP_POS_MSEC)
                if times.count(time) == 1 and 0 < times.index(time) <= number:
                    self._position, self._has_sought = times.index(time), True
                    return
        self._rewind()

    def _rewind(self) -> None:
        self._capture = open_capture(self._video.path)
        self._position, self._has_sought = -1, False
