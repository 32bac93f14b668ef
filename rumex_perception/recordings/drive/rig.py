"""Works out from a segment's topics how its robot was put together, or says what is missing."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.errors import RumexError
from rumex_perception.poses import Pose
from rumex_perception.recordings.bag.reader import Bag
from rumex_perception.recordings.drive.cameras import RigCamera, find_cameras
from rumex_perception.recordings.drive.receivers import Receiver
from rumex_perception.recordings.drive.refusals import (
    DETECT_HINT,
    Unusable,
    find_topic,
    keep_usable,
    listing,
)
from rumex_perception.recordings.drive.segments import Segment, read_segments
from rumex_perception.recordings.drive.trajectory import Odometry
from rumex_perception.recordings.drive.transforms import TransformTree
from rumex_perception.site import Site

NO_GNSS = "none"
_ODOMETRY_PERIOD = 0.05  # seconds between the poses of odometry that are kept
_CLEARPATH_FIX = re.compile(r"/sensors/(gps|ins)_\d+/fix$")


@dataclass(frozen=True, eq=False)
class Rig:
    """The robot during one segment: one odometry, and any number of cameras and receivers."""

    segment: Segment
    tree: TransformTree
    odom_frame: str
    base_frame: str
    base_height: float
    cameras: Sequence[RigCamera]
    receivers: dict[str, Receiver]  # by topic
    odometry: Odometry

    @property
    def source(self) -> str:
        return self.segment.source

    @property
    def frame_count(self) -> int:
        return sum(self.segment.message_counts[camera.color_topic] for camera in self.cameras)

    def odom_from_base(self, stamps: Floats) -> Pose:
        return self.tree.at(self.odom_frame, self.base_frame, stamps)


def read_rigs(
    recordings: Sequence[Sequence[Bag]],
    site: Site,
    camera_infos: Sequence[str] = (),
    gnss: str | None = None,
) -> list[Rig]:
    """One for each segment, in the order recorded. An unusable segment is left out with a warning.

    `recordings` is a Field's `cameras_by_recording`. `camera_infos` and `gnss` name topics, for a
    bag that has several to choose from.
    """
    segments = read_segments(recordings)
    return keep_usable(lambda segment: _rig(segment, site, camera_infos, gnss), segments)


def _rig(segment: Segment, site: Site, camera_infos: Sequence[str], gnss: str | None) -> Rig:
    tree = _own_tree(segment, site)
    odom_frame = _odom_frame(segment, tree, site)
    return Rig(
        segment=segment,
        tree=tree,
        odom_frame=odom_frame,
        base_frame=site.detector.base_frame,
        base_height=site.detector.base_height,
        odometry=_odometry(segment, tree, odom_frame, site),
        cameras=find_cameras(segment, tree, site, camera_infos),
        receivers=_receivers(segment, site, gnss),
    )


def _own_tree(segment: Segment, site: Site) -> TransformTree:
    """Joins the TF under the robot's namespace, where Clearpath publishes it, with the TF at the
    top level, where a camera's driver often does. The robot's own TF has the last word."""
    if not segment.links:
        raise Unusable(
            f"{segment.source} has no TF, so it does not tell where the robot drove. Record tf and "
            f"tf_static, as record.launch.py does. {DETECT_HINT}"
        )
    namespaces = {topic: topic.rpartition("/")[0].strip("/") for topic in segment.links}
    named = set(namespaces.values()) - {""}
    own = {namespace for namespace in named if _is_own(f"/{namespace}/", segment, site)} or named
    if len(own) > 1:
        raise RumexError(
            f"{segment.source} has TF under several namespaces. Give a site file with the robot's "
            f"`namespace`:{listing(own)}"
        )
    topics = [topic for topic in segment.links if namespaces[topic] in {"", *own}]
    topics.sort(key=namespaces.__getitem__)
    return TransformTree({child: link for t in topics for child, link in segment.links[t].items()})


def _is_own(topic: str, segment: Segment, site: Site) -> bool:
    """Whether a topic is in the robot's namespace: the site's, or else that of a camera."""
    cameras = [color.strip("/").partition("/")[0] for color in segment.color_topics]
    namespaces = [site.namespace.strip("/")] if site.namespace.strip("/") else cameras
    return any(topic.lstrip("/").startswith(f"{namespace}/") for namespace in namespaces)


def _odom_frame(segment: Segment, tree: TransformTree, site: Site) -> str:
    settings = site.detector
    for frame in settings.odom_frame, settings.fixed_frame:
        if tree.connects(frame, settings.base_frame):
            return frame
    moving = [f"{link.parent} to {child}" for child, link in tree.links.items() if not link.static]
    remedy = (
        "If its frames have other names, give a site file with detector.odom_frame and "
        f"detector.base_frame. Its moving transforms are:{listing(moving)}"
        if moving
        else f"Record tf while odometry runs. {DETECT_HINT}"
    )
    raise Unusable(
        f"{segment.source} has no odometry: its TF doesn't lead from '{settings.odom_frame}' to "
        f"'{settings.base_frame}'. {remedy}"
    )


def _odometry(segment: Segment, tree: TransformTree, odom_frame: str, site: Site) -> Odometry:
    base_frame = site.detector.base_frame
    stamps = tree.stamps(odom_frame, base_frame)
    thinned = stamps[np.unique(stamps // _ODOMETRY_PERIOD, return_index=True)[1]]
    stamps = np.union1d(thinned, stamps[-1:])
    poses = tree.at(odom_frame, base_frame, stamps)
    known = np.isfinite(poses).all(axis=(1, 2))
    if known.sum() < 2:
        raise Unusable(
            f"{segment.source} has no odometry: '{base_frame}' never moves in '{odom_frame}'. "
            f"Record tf while odometry runs. {DETECT_HINT}"
        )
    return Odometry.of(stamps[known], poses[known], site.detector.odometry_drift)


def _receivers(segment: Segment, site: Site, wanted: str | None) -> dict[str, Receiver]:
    """All of a Clearpath robot's own receivers are used together."""
    if wanted == NO_GNSS or not segment.receivers:
        return {}
    if wanted:
        names = [find_topic(segment.source, "fixes", wanted, segment.receivers)]
    else:
        working = [name for name, receiver in segment.receivers.items() if len(receiver.fixes)]
        names = [n for n in working if _CLEARPATH_FIX.search(n) and _is_own(n, segment, site)]
        if not names and len(working) > 1:
            raise RumexError(
                f"{segment.source} has fixes on several topics. Choose one with --gnss:"
                f"{listing(working)}"
            )
        names = names or working or list(segment.receivers)
    return {name: segment.receivers[name] for name in names}
