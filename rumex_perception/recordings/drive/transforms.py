"""A recording's TF, interpolated at any stamp as tf2 would do it."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of
from rumex_perception.poses import Pose, inverse, pose_from

_LONGEST_GAP = 1.5  # seconds; across a longer gap between transforms, the pose is unknown


@dataclass(eq=False)
class Link:
    """The transform from a frame to its parent, over time. Add all samples before reading any."""

    parent: str
    static: bool
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def add(self, stamp: float, translation: Any, quaternion: Any) -> None:
        self._numbers.extend((stamp, *translation, *quaternion))

    @cached_property
    def _samples(self) -> Floats:
        """The valid samples as rows of stamp, translation and quaternion, sorted by stamp."""
        rows = np.frombuffer(self._numbers).reshape(-1, 8)
        rows = rows[np.isfinite(rows).all(axis=1) & rows[:, 4:].any(axis=1)]
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        # q and -q are the same rotation, and interpolation needs neighbours of the same sign.
        flips = np.einsum("ij,ij->i", rows[1:, 4:], rows[:-1, 4:]) < 0
        rows[1:, 4:] *= np.cumprod(np.where(flips, -1, 1))[:, None]
        self._numbers = array("d")
        return np.asfortranarray(rows)

    @property
    def stamps(self) -> Floats:
        return np.zeros(0) if self.static else self._samples[:, 0]

    def at(self, stamps: Floats) -> Pose:
        """A pose for each stamp. It is NaN before the first sample, after the last, and in gaps."""
        samples, known = self._samples, self.stamps
        if not len(samples):
            return np.full((len(stamps), 4, 4), np.nan)
        if self.static:
            return np.broadcast_to(pose_from(samples[0, 1:4], samples[0, 4:]), (len(stamps), 4, 4))
        before = samples[(np.searchsorted(known, stamps, "right") - 1).clip(0)]
        after = samples[np.searchsorted(known, stamps, "left").clip(max=len(known) - 1)]
        gap = after[:, 0] - before[:, 0]
        rows = before + ((stamps - before[:, 0]) / gap.clip(1e-9))[:, None] * (after - before)
        rows[(stamps < known[0]) | (stamps > known[-1]) | (gap > _LONGEST_GAP)] = np.nan
        return pose_from(rows[:, 1:4], rows[:, 4:])


def add_transforms(links: dict[str, Link], message: Any, static: bool) -> None:
    """Adds a TFMessage's transforms to `links`, which is keyed by child frame."""
    for each in message.transforms:
        child, parent = each.child_frame_id.lstrip("/"), frame_of(each.header)
        link = links.get(child)
        if link is None or static:
            link = links[child] = Link(parent, static)
        if (link.parent, link.static) == (parent, static):
            translation, rotation = each.transform.translation, each.transform.rotation
            link.add(
                seconds_of(each.header),
                (translation.x, translation.y, translation.z),
                (rotation.x, rotation.y, rotation.z, rotation.w),
            )


@dataclass(frozen=True)
class TransformTree:
    links: Mapping[str, Link]  # by child frame

    @property
    def has_static_links(self) -> bool:
        return any(link.static for link in self.links.values())

    def connects(self, one: str, other: str) -> bool:
        return self.ancestry(one)[-1] in self.ancestry(other)

    def at(self, target: str, source: str, stamps: Floats) -> Pose:
        """target_from_source at each stamp, NaN where unknown. The frames must be connected."""
        ancestor_from = []
        for chain in self._chains(target, source):
            pose: Pose = np.broadcast_to(np.eye(4), (len(stamps), 4, 4))
            for link in chain:
                pose = link.at(stamps) @ pose
            ancestor_from.append(pose)
        return inverse(ancestor_from[0]) @ ancestor_from[1]

    def stamps(self, target: str, source: str) -> Floats:
        """The stamps of all moving transforms between the two frames."""
        links = [link for chain in self._chains(target, source) for link in chain]
        return np.unique(np.concatenate([[], *(link.stamps for link in links)]))

    def _chains(self, *frames: str) -> list[list[Link]]:
        """The links from each frame up to the nearest ancestor of both."""
        first, second = map(self.ancestry, frames)
        shared = set(first) & set(second)
        return [[self.links[f] for f in chain if f not in shared] for chain in (first, second)]

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        frames = [frame]
        while (link := self.links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames
