"""A camera's mount: from TF, or from the site file where TF lacks it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from rumex_perception.localization import Extrinsics, Fault
from rumex_perception.poses import BODY_TO_OPTICAL
from rumex_perception.recordings.drive.refusals import NO_STATIC_TF, Unusable
from rumex_perception.recordings.drive.segments import Segment
from rumex_perception.recordings.drive.transforms import Link, TransformTree
from rumex_perception.site import Site, SiteCamera


def site_camera_of(
    segment: Segment, tree: TransformTree, site: Site, topic: str
) -> SiteCamera | None:
    """The site file's entry for a colour topic: the one with its frame, or else with its topic."""
    if len(site.cameras) == len(segment.color_topics) == 1:
        return site.cameras[0]
    frame = segment.images[topic].frame
    by_frame = [
        entry
        for entry in site.cameras
        if entry.link_frame.lstrip("/") in tree.ancestry(frame)
        or (not entry.driver and entry.camera.optical_frame == frame)
    ]
    by_topic = [  # a transport such as `compressed` may follow the image topic's name
        entry
        for entry in site.cameras
        if f"/{topic.lstrip('/')}/".startswith(f"{entry.topics(site.namespace)['image']}/")
    ]
    return next(iter(by_frame or by_topic), None)


def with_mount(
    source: str, tree: TransformTree, base: str, frame: str, entry: SiteCamera | None
) -> TransformTree:
    """A tree that leads from `base` to the camera's optical frame."""
    if tree.connects(base, frame):
        return tree
    if entry is None or entry.mount is None:
        remedy = "Give" if tree.has_static_links else f"{NO_STATIC_TF} If none was recorded, give"
        raise Unusable(
            f"{source} does not tell where the camera is: its TF doesn't lead from '{base}' to "
            f"'{frame}'. {remedy} a site file that has the `mount` of this camera, with --site."
        )
    body = entry.link_frame.lstrip("/")
    links = {body: _static(base, entry.mount.xyz, entry.mount.quaternion)}
    if not tree.connects(body, frame):  # the camera's own frames are missing too
        links[frame] = _static(body, (0, 0, 0), BODY_TO_OPTICAL)
    return TransformTree({**tree.links, **links})


def fixed_mount_fault(tree: TransformTree, site: Site, frame: str) -> Fault | None:
    """A fixed mount that shows no ground would spoil every frame, so it is checked beforehand."""
    settings = site.detector
    if len(tree.stamps(settings.base_frame, frame)):
        return None  # a mount that moves is checked at each frame
    base_from_camera = tree.at(settings.base_frame, frame, np.zeros(1))[0]
    return Extrinsics(base_from_camera, settings.base_height).check()


def _static(parent: str, translation: Iterable[float], quaternion: Iterable[float]) -> Link:
    link = Link(parent, static=True)
    link.add(0, translation, quaternion)
    return link
