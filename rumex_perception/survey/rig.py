"""Works out from a run's topics how its robot was put together, or says what is missing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.errors import RumexError
from rumex_perception.localization import CameraModel, Extrinsics
from rumex_perception.poses import BODY_TO_OPTICAL
from rumex_perception.site import Site
from rumex_perception.survey.gnss import Receiver
from rumex_perception.survey.runs import Run, Stream
from rumex_perception.survey.trajectory import Odometry
from rumex_perception.survey.transforms import Link, TransformTree

NO_GNSS = "none"
_ODOMETRY_PERIOD = 0.05  # seconds between the poses that are kept of the track
_CLEARPATH_FIX = re.compile(r"/sensors/(gps|ins)_\d+/fix$")
_WITHOUT_PLACES = "`rumex detect` finds the plants in each frame without it."


class Unusable(RumexError):
    """A run lacks something without which no plant can be placed."""


@dataclass(frozen=True, eq=False)
class Rig:
    run: Run
    tree: TransformTree
    odom_frame: str
    base_frame: str
    camera_frame: str
    base_height: float
    camera: CameraModel
    camera_info: Any
    depth_topic: str | None
    receivers: dict[str, Receiver]
    odometry: Odometry

    @classmethod
    def of(cls, run: Run, site: Site, camera_info: str | None, gnss: str | None) -> Rig:
        """`camera_info` and `gnss` name topics, where the bag leaves doubt."""
        if (color := run.streams.get(run.color_topic)) is None:
            raise Unusable(f"{run.source} has no frame on {run.color_topic} that can be read.")
        settings, links = site.detector, _links(run, site)
        odom_frame = _odom_frame(run, TransformTree(links), site)
        tree = _with_mount(run, links, site, color.frame)
        info = _calibration(run, color, camera_info)
        try:
            camera = CameraModel.from_info(info)
        except RumexError as error:
            raise Unusable(f"In {run.source}, {error}") from None
        if fault := camera.check_size(color.size or (0, 0)):
            raise Unusable(f"In {run.source}, {fault.text}")
        aligned = sorted(n for n, s in run.streams.items() if s == Stream(color.frame, None))
        rig = cls(
            run,
            tree,
            odom_frame,
            settings.base_frame,
            color.frame,
            settings.base_height,
            camera,
            info,
            aligned[0] if aligned else None,
            _receivers(run, site, gnss),
            _odometry(run, tree, odom_frame, site),
        )
        rig._check_mount()
        return rig

    def odom_from_base(self, stamps: Floats) -> Floats:
        return self.tree.at(self.odom_frame, self.base_frame, stamps)

    def base_from(self, frame: str, stamps: Floats) -> Floats:
        return self.tree.at(self.base_frame, frame, stamps)

    def _check_mount(self) -> None:
        """A fixed mount that shows no ground would spoil every frame, so it is refused at once."""
        mount = self.base_from(self.camera_frame, self.odometry.stamps[:1])[0]
        fixed = not len(self.tree.stamps(self.base_frame, self.camera_frame))
        if fixed and (fault := Extrinsics(mount, self.base_height).check()):
            raise Unusable(f"{self.run.source}: {fault.text}")


def _links(run: Run, site: Site) -> dict[str, Link]:
    """Clearpath's TF is under the robot's namespace, and a camera driver's often at the top."""
    if not run.links:
        raise Unusable(
            f"{run.source} has no TF, so it does not tell where the robot drove. Record tf and "
            f"tf_static, as record.launch.py does. {_WITHOUT_PLACES}"
        )
    spaces = {topic: topic.rpartition("/")[0].strip("/") for topic in run.links}
    named = set(spaces.values()) - {""}
    own = {space for space in named if _is_own(f"/{space}/", run, site)} or named
    if len(own) > 1:
        raise RumexError(
            f"{run.source} has TF under several namespaces. Give a site file with the robot's "
            f"`namespace`:{_listing(own)}"
        )
    topics = sorted((t for t in run.links if spaces[t] in {"", *own}), key=spaces.__getitem__)
    return {child: link for topic in topics for child, link in run.links[topic].items()}


def _is_own(topic: str, run: Run, site: Site) -> bool:
    namespace = site.namespace.strip("/") or run.color_topic.strip("/").partition("/")[0]
    return topic.lstrip("/").startswith(f"{namespace}/")


def _odom_frame(run: Run, tree: TransformTree, site: Site) -> str:
    settings = site.detector
    for frame in settings.odom_frame, settings.fixed_frame:
        if tree.connects(frame, settings.base_frame):
            return frame
    moving = [f"{link.parent} to {child}" for child, link in tree.links.items() if not link.static]
    remedy = (
        "If its frames have other names, give a site file with detector.odom_frame and "
        f"detector.base_frame. What moves in it is:{_listing(moving)}"
        if moving
        else f"Record tf while odometry runs. {_WITHOUT_PLACES}"
    )
    raise Unusable(
        f"{run.source} has no odometry: its TF doesn't lead from '{settings.odom_frame}' to "
        f"'{settings.base_frame}'. {remedy}"
    )


def _odometry(run: Run, tree: TransformTree, odom_frame: str, site: Site) -> Odometry:
    base_frame = site.detector.base_frame
    stamps = tree.stamps(odom_frame, base_frame)
    thinned = stamps[np.unique(stamps // _ODOMETRY_PERIOD, return_index=True)[1]]
    stamps = np.union1d(thinned, stamps[-1:])
    poses = tree.at(odom_frame, base_frame, stamps)
    known = np.isfinite(poses).all(axis=(1, 2))
    if known.sum() < 2:
        raise Unusable(
            f"{run.source} has no odometry: '{base_frame}' never moves in '{odom_frame}'. "
            f"Record tf while odometry runs. {_WITHOUT_PLACES}"
        )
    return Odometry.of(stamps[known], poses[known], site.detector.odometry_drift)


def _with_mount(run: Run, links: dict[str, Link], site: Site, camera: str) -> TransformTree:
    base, mount = site.detector.base_frame, site.cameras[0].mount
    if (tree := TransformTree(links)).connects(base, camera):
        return tree
    if mount is None:
        raise Unusable(
            f"{run.source} does not tell where the camera is: its TF doesn't lead from '{base}' to "
            f"'{camera}'. Give a site file that has the `mount`, with --site."
        )
    body = site.cameras[0].link_frame
    if not tree.connects(body, camera):  # the camera's own frames are missing too
        links = links | {camera: _static(body, (0, 0, 0), BODY_TO_OPTICAL)}
    return TransformTree(links | {body: _static(base, mount.xyz, mount.quaternion)})


def _static(parent: str, translation: Iterable[float], quaternion: Iterable[float]) -> Link:
    link = Link(parent, static=True)
    link.add(0, translation, quaternion)
    return link


def _calibration(run: Run, color: Stream, wanted: str | None) -> Any:
    found = run.calibrations
    if not found:
        raise Unusable(
            f"{run.source} has no camera_info, so its pixels can't be turned into metres. Record "
            f"the colour camera's, as record.launch.py does. {_WITHOUT_PLACES}"
        )
    if wanted:
        return found[_named(run, "camera_info", wanted, found)]
    own = [name for name in found if found[name].header.frame_id.lstrip("/") == color.frame]
    beside = [n for n in own or found if run.color_topic.startswith(n.removesuffix("camera_info"))]
    names = beside or own or list(found)
    if len({(*found[name].k, *found[name].d) for name in names}) > 1:
        raise RumexError(
            f"{run.source} has several calibrations. Choose that of {run.color_topic} with "
            f"--camera-info:{_listing(names)}"
        )
    return found[names[0]]


def _receivers(run: Run, site: Site, wanted: str | None) -> dict[str, Receiver]:
    """All of a Clearpath robot's own receivers are used together."""
    if wanted == NO_GNSS or not run.receivers:
        return {}
    if wanted:
        names = [_named(run, "fixes", wanted, run.receivers)]
    else:
        working = [name for name, receiver in run.receivers.items() if len(receiver.fixes)]
        names = [n for n in working if _CLEARPATH_FIX.search(n) and _is_own(n, run, site)]
        if not names and len(working) > 1:
            raise RumexError(
                f"{run.source} has fixes on several topics. Choose one with --gnss:"
                f"{_listing(working)}"
            )
        names = names or working or list(run.receivers)
    return {name: run.receivers[name] for name in names}


def _named(run: Run, what: str, wanted: str, topics: Iterable[str]) -> str:
    for name in topics:
        if name.lstrip("/") == wanted.lstrip("/"):
            return name
    raise RumexError(f"{run.source} has no {what} on {wanted}. Give one of:{_listing(topics)}")


def _listing(names: Iterable[str]) -> str:
    return "".join(f"\n  {name}" for name in sorted(names)[:20])
