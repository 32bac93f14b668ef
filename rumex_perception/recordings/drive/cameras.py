"""Finds each camera's calibration, mount and depth in a segment, or says what is missing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rumex_perception.errors import RumexError
from rumex_perception.localization import CameraModel
from rumex_perception.recordings.drive.calibrations import assign_calibrations, calibration_of
from rumex_perception.recordings.drive.mounts import fixed_mount_fault, site_camera_of, with_mount
from rumex_perception.recordings.drive.refusals import Unusable, keep_usable, listing
from rumex_perception.recordings.drive.segments import Segment
from rumex_perception.recordings.drive.transforms import TransformTree
from rumex_perception.site import Site


@dataclass(frozen=True, eq=False)
class RigCamera:
    name: str  # the site file's, or else made from the frame; it can be part of a topic's name
    color_topic: str
    depth_topic: str | None
    frame: str  # the optical frame
    model: CameraModel
    info: Any  # the CameraInfo message that `model` was made from
    tree: TransformTree  # the segment's TF, plus the site file's mount if TF lacks it


def find_cameras(
    segment: Segment, tree: TransformTree, site: Site, camera_infos: Sequence[str]
) -> list[RigCamera]:
    """A camera that can't be used is left out with a warning. At least one is returned."""
    assigned = assign_calibrations(segment, camera_infos)
    return keep_usable(
        lambda topic: _camera(segment, tree, site, topic, assigned.get(topic)), segment.color_topics
    )


def _camera(
    segment: Segment, tree: TransformTree, site: Site, topic: str, info_topic: str | None
) -> RigCamera:
    frame = _optical_frame(segment, topic)
    entry = site_camera_of(segment, tree, site, topic)
    tree = with_mount(segment.source, tree, site.detector.base_frame, frame, entry)
    info = segment.calibrations[info_topic] if info_topic else calibration_of(segment, topic)
    try:
        model = CameraModel.from_info(info)
    except RumexError as error:
        raise Unusable(f"{topic} in {segment.source}: {error}") from None
    size = segment.images[topic].size or (0, 0)
    if fault := model.check_size(size) or fixed_mount_fault(tree, site, frame):
        raise Unusable(f"{topic} in {segment.source}: {fault.text}")
    images = segment.images.items()
    depths = [other for other, image in images if image.is_depth and image.frame == frame]
    name = entry.name if entry else _name_of(frame)
    return RigCamera(name, topic, min(depths, default=None), frame, model, info, tree)


def _optical_frame(segment: Segment, topic: str) -> str:
    if topic not in segment.images:
        raise Unusable(f"{segment.source} has no frame on {topic} that can be read.")
    frame = segment.images[topic].frame
    sharing = [
        other
        for other in segment.color_topics
        if other != topic and other in segment.images and segment.images[other].frame == frame
    ]
    if sharing:
        raise Unusable(
            f"{topic} in {segment.source} is in the frame '{frame}', so TF can't tell it from "
            f"these. Give each camera a frame of its own, or choose with --topic:{listing(sharing)}"
        )
    return frame


def _name_of(frame: str) -> str:
    name = re.sub(r"\W+", "_", frame.removesuffix("_color_optical_frame"), flags=re.ASCII)
    return name if name[:1].isalpha() else f"camera_{name}"
