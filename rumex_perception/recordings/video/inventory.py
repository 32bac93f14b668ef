"""Counts the frames that a video shows, and warns of those that it has lost."""

import logging
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.photos import MAX_PIXELS
from rumex_perception.recordings.frames import NoImages
from rumex_perception.recordings.video.captures import Grab, grabs, open_capture, packets_of
from rumex_perception.recordings.video.structure import Container, ends_early, has_several_edits

logger = logging.getLogger(__name__)

_END = 20  # frames that are decoded at each end of an MP4
_MOST_HIDDEN = 300  # frames; FFmpeg passes on hidden ones only as far as a keyframe
_SAME_TIME = 0.01  # ms
_GAP = 5  # times the usual interval between frames


class Inventory(NamedTuple):
    frame_count: int
    seconds: float
    stored: int  # frames in the file, including hidden and damaged ones
    can_seek: bool
    times: list[float]  # in ms; empty unless the frames had to be decoded to be counted


def take_inventory(path: Path, container: Container) -> Inventory:
    capture = open_capture(path)
    if not capture.isOpened() or not (packets := packets_of(path)):
        raise NoImages(f"{path} holds no video that can be read. If it was cut, copy it again.")
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise NoImages(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Scale it down.")
    stored = len(packets) + _failures(packets)
    decoded = grabs(capture, stored)
    if not (first := next(decoded, None)):
        raise NoImages(f"The video in {path} can't be decoded. Convert it to H.264.")
    rate = capture.get(cv2.CAP_PROP_FPS) or 1
    stated = capture.get(cv2.CAP_PROP_FRAME_COUNT) / rate
    is_cut = ends_early(path, container)
    is_damaged = bool(_failures([first, *packets])) or _has_holes(container, packets, stated)
    foreseen = None if is_damaged else _foreseen_times(path, container, packets)
    counted = [] if foreseen else [first, *decoded]
    known = [each.time for each in counted]
    if len(known) > 1 and known[0] > known[1]:
        known[0] = 0  # OpenCV 4 takes a time of 0 for none, and gives that of a later packet
    times = foreseen or known
    seconds = max(times) / 1000
    if container == "avi":  # its packets may have no times
        seconds = max(seconds, (len(times) - 1) / rate)

    if is_cut:
        of_stated = f" of {stated:.1f} s" if stated > seconds + 1 else ""
        logger.warning("%s holds %.1f s%s; it may be cut.", path, seconds, of_stated)
    elif is_damaged or _failures(counted):
        logger.warning(
            "%s seems damaged: frames are missing, and those after a gap may be smeared. "
            "The %d that remain are used. Copy it again if you can.",
            path,
            len(times),
        )
    can_seek = not (container == "avi" and is_damaged)  # its index still counts the lost frames
    return Inventory(len(times), seconds, stored, can_seek, known)


def _failures(frames: list[Grab]) -> int:
    return sum(each.failures for each in frames)


def _foreseen_times(path: Path, container: Container, packets: list[Grab]) -> list[float] | None:
    """The times of the frames that a video shows, or None if it takes decoding them all to tell.

    An MP4's edit list may hide packets at either end. So both ends are decoded, and found among
    the packets by their intervals, since OpenCV's versions differ in how they time packets.
    """
    if container != "mp4":
        return [each.time for each in packets]
    if has_several_edits(path):
        return None
    stored = np.unique([each.time for each in packets])
    capture = open_capture(path)
    head = np.array([each.time for each in islice(grabs(capture, 0), _END)])
    for margin in _END, _MOST_HIDDEN:
        capture.set(cv2.CAP_PROP_POS_MSEC, stored[-margin:][0] - stored[0])
        if tail := [each.time for each in grabs(capture, 0)]:
            break
    if not (len(head) and tail):
        return None
    # If more is hidden than was decoded, uneven intervals could lie unseen between the two.
    hidden = np.searchsorted(stored - stored[0], stored[-1] - stored[0] - (tail[-1] - head[0]))
    if hidden > min(len(head), len(tail)) and np.ptp(np.diff(stored)) > _SAME_TIME:
        return None
    for first in range(min(len(stored), hidden + 1)):
        times = stored[first:] - stored[first] + head[0]
        times = times[times < tail[-1] + _SAME_TIME]
        if _agree(times[: len(head)], head) and _agree(times[-len(tail) :], tail):
            return list(times.tolist())
    return None


def _agree(times: Floats, others: Floats | list[float]) -> bool:
    return len(times) == len(others) and np.allclose(times, others, rtol=0, atol=_SAME_TIME)


def _has_holes(container: Container, packets: list[Grab], stated: float) -> bool:
    """FFmpeg skips damage in an MKV or AVI silently, and times an AVI as if nothing were lost."""
    times = np.unique([each.time for each in packets])
    intervals = np.diff(times)
    if container == "mp4" or not len(intervals):
        return False
    usual = np.quantile(intervals, 0.9, method="lower")
    if container == "avi":
        return bool(1000 * stated - times[-1] > 1.5 * usual)
    return bool(intervals.max() > _GAP * usual)
