"""Which of a segment's camera_info topics belongs to which camera."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rumex_perception.errors import RumexError
from rumex_perception.imaging.headers import frame_of
from rumex_perception.recordings.drive.refusals import DETECT_HINT, Unusable, find_topic, listing
from rumex_perception.recordings.drive.segments import Segment


def assign_calibrations(segment: Segment, wanted: Sequence[str]) -> dict[str, str]:
    """Maps colour topics to the camera_info topics that the user named.

    A calibration goes to the camera whose frame or namespace it shares. The rest go to the
    remaining cameras in order, if there is one for each.
    """
    if not segment.calibrations:
        return {}  # `calibration_of` then reports that there is none
    found = segment.calibrations
    names = list(dict.fromkeys(find_topic(segment.source, "camera_info", n, found) for n in wanted))
    assigned = {}
    for color_topic in segment.color_topics:
        if len(matches := _matching(segment, color_topic, names)) == 1:
            assigned[color_topic] = matches[0]
    spare = [name for name in names if name not in assigned.values()]
    waiting = [topic for topic in segment.color_topics if topic not in assigned]
    if spare and len(spare) != len(waiting):
        raise RumexError(
            f"In {segment.source}, it is not clear which camera {spare[0]} is for. Give one "
            f"--camera-info for each camera, in this order: {', '.join(segment.color_topics)}"
        )
    return assigned | dict(zip(waiting, spare, strict=False))


def calibration_of(segment: Segment, color_topic: str) -> Any:
    """Finds a camera's CameraInfo. It never takes one that is in another camera's frame."""
    found, frame = segment.calibrations, segment.images[color_topic].frame
    foreign = {image.frame for image in segment.images.values() if not image.is_depth} - {frame}
    candidates = [name for name in found if frame_of(found[name].header) not in foreign]
    is_only_camera = len(segment.color_topics) == 1
    names = _matching(segment, color_topic, candidates) or (candidates if is_only_camera else [])
    if not names:
        remedy = "Name it with --camera-info, or record" if found else "Record"
        raise Unusable(
            f"{segment.source} has no camera_info for {color_topic}, so its pixels can't be turned "
            f"into metres. {remedy} it as record.launch.py does. {DETECT_HINT}"
        )
    if len({(*found[name].k, *found[name].d) for name in names}) > 1:
        raise RumexError(
            f"{segment.source} has several calibrations. Choose that of {color_topic} with "
            f"--camera-info:{listing(names)}"
        )
    return found[names[0]]


def _matching(segment: Segment, color_topic: str, names: Sequence[str]) -> list[str]:
    """The camera_info topics in the camera's frame and namespace, or else in either of them."""
    image, found = segment.images.get(color_topic), segment.calibrations
    in_frame = [name for name in names if image and frame_of(found[name].header) == image.frame]
    beside = [n for n in in_frame or names if color_topic.startswith(n.removesuffix("camera_info"))]
    return beside or in_frame
