"""Works out from a segment's topics how its robot was put together, or says what is missing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.errors import RumexError
from rumex_perception.poses import Pose
from rumex_perception.recordings.bag.reader import Bag
from rumex_perception.recordings.drive.cameras import RigCamera, find_cameras
from rumex_perception.recordings.drive.imus import Imu
from rumex_perception.recordings.drive.receivers import Receiver
from rumex_perception.recordings.drive.refusals import (
    DETECT_HINT,
    NO_STATIC_TF,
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
_SAME_ROBOT = 15.0  # metres between two receivers, with room for the errors of plain ones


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
    antennas: dict[str, Floats | None]  # by topic: x, y and z in the base frame, if known
    imus: Sequence[Imu]  # those whose mounts TF gives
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
    odometry = _odometry(segment, tree, odom_frame, site)
    receivers = _receivers(segment, site, odometry, gnss)
    base_frame = site.detector.base_frame
    imus = [name for name, imu in segment.imus.items() if tree.connects(base_frame, imu.frame)]
    return Rig(
        segment=segment,
        tree=tree,
        odom_frame=odom_frame,
        base_frame=base_frame,
        base_height=site.detector.base_height,
        odometry=odometry,
        cameras=find_cameras(segment, tree, site, camera_infos),
        receivers=receivers,
        antennas={topic: _antenna(topic, each, tree, site) for topic, each in receivers.items()},
        imus=[segment.imus[name] for name in _own_sensors(imus, segment, site)],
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
    if moving and not tree.has_static_links:
        remedy = f"{NO_STATIC_TF} {remedy}"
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


def _receivers(
    segment: Segment, site: Site, odometry: Odometry, wanted: str | None
) -> dict[str, Receiver]:
    """All receivers that ride on the robot are used together, whatever their topics' names."""
    receivers = segment.receivers
    if wanted == NO_GNSS or not receivers:
        return {}
    if wanted:
        name = find_topic(segment.source, "fixes", wanted, receivers)
        return {name: receivers[name]}
    names = [name for name, receiver in receivers.items() if receiver.has_fixes]
    names = _own_sensors(names, segment, site)
    farthest = max((receivers[name].extent for name in names), default=0)
    standing = min(farthest, np.ptp(odometry.position, axis=0).max()) / 10  # as a base station is
    names = [name for name in names if receivers[name].extent >= standing]
    if any(receivers[names[0]].distance_to(receivers[name]) > _SAME_ROBOT for name in names[1:]):
        raise RumexError(
            f"{segment.source} has fixes on several topics, and they are too far apart to be of "
            f"one robot. Choose one with --gnss:{listing(names)}"
        )
    return {name: receivers[name] for name in names or receivers}


def _own_sensors(topics: list[str], segment: Segment, site: Site) -> list[str]:
    """Prefers the robot's namespace, and there Clearpath's drivers to a filter's output."""
    own = [topic for topic in topics if _is_own(topic, segment, site)]
    return [topic for topic in own if "/sensors/" in topic] or own or topics


def _antenna(topic: str, receiver: Receiver, tree: TransformTree, site: Site) -> Floats | None:
    given = {name.lstrip("/"): xyz for name, xyz in site.antennas.items()}
    if xyz := given.get(topic.lstrip("/")) or given.get(receiver.antenna_frame):
        return np.array(xyz)
    base, frame = site.detector.base_frame, receiver.antenna_frame
    if not tree.connects(base, frame):
        return None
    stamps = tree.stamps(base, frame)
    places = tree.at(base, frame, stamps if len(stamps) else np.zeros(1))[:, :3, 3]
    return np.nanmedian(places, axis=0) if np.isfinite(places).any() else None
