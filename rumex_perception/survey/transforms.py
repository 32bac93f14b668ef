"""A recording's TF, read at any stamp, as tf2 would."""

from __future__ import annotations

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.imaging.headers import frame_of, seconds_of

LONGEST_GAP = 1.5  # seconds between two transforms, over which the pose is still interpolated


@dataclass(eq=False)
class Link:
    """From one frame to its parent, over time. Fill it, then read it."""

    parent: str
    static: bool
    _numbers: array[float] = field(default_factory=lambda: array("d"))

    def add(self, stamp: float, translation: Any, quaternion: Any) -> None:
        self._numbers.extend((stamp, *translation, *quaternion))

    @cached_property
    def _samples(self) -> Floats:
        """Rows of stamp, translation and quaternion, in order, without those that are no pose."""
        rows = np.frombuffer(self._numbers).reshape(-1, 8)
        rows = rows[np.isfinite(rows).all(axis=1) & rows[:, 4:].any(axis=1)]
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        # q and -q are one rotation, but only the nearer of them can be interpolated to.
        flips = np.einsum("ij,ij->i", rows[1:, 4:], rows[:-1, 4:]) < 0
        rows[1:, 4:] *= np.cumprod(np.where(flips, -1, 1))[:, None]
        self._numbers = array("d")
        return np.asfortranarray(rows)

    @property
    def stamps(self) -> Floats:
        return np.zeros(0) if self.static else self._samples[:, 0]

    def at(self, stamps: Floats) -> Floats:
        """N x 4 x 4; NaN at a stamp that the samples don't surround closely."""
        samples, known = self._samples, self.stamps
        if not len(samples):
            return np.full((len(stamps), 4, 4), np.nan)
        if self.static:
            return np.broadcast_to(_matrices(samples[:, 1:]), (len(stamps), 4, 4))
        before = samples[(np.searchsorted(known, stamps, "right") - 1).clip(0)]
        after = samples[np.searchsorted(known, stamps, "left").clip(max=len(known) - 1)]
        gap = after[:, 0] - before[:, 0]
        rows = before + ((stamps - before[:, 0]) / gap.clip(1e-9))[:, None] * (after - before)
        rows[(stamps < known[0]) | (stamps > known[-1]) | (gap > LONGEST_GAP)] = np.nan
        return _matrices(rows[:, 1:])


def add_transforms(links: dict[str, Link], message: Any, static: bool) -> None:
    """Files a TFMessage's transforms under their child frames."""
    for each in message.transforms:
        child, parent = each.child_frame_id.lstrip("/"), frame_of(each.header)
        link = links.get(child)
        if link is None or static:
            link = links[child] = Link(parent, static)
        if (link.parent, link.static) == (parent, static):
            shift, turn = each.transform.translation, each.transform.rotation
            link.add(
                seconds_of(each.header),
                (shift.x, shift.y, shift.z),
                (turn.x, turn.y, turn.z, turn.w),
            )


@dataclass(frozen=True)
class TransformTree:
    links: Mapping[str, Link]  # by child frame

    def connects(self, one: str, other: str) -> bool:
        return self._ancestry(one)[-1] in self._ancestry(other)

    def at(self, target: str, source: str, stamps: Floats) -> Floats:
        """N x 4 x 4, from `source` to `target`, which must be connected; NaN where unknown."""
        upwards = []
        for chain in self._chains(target, source):
            pose: Floats = np.broadcast_to(np.eye(4), (len(stamps), 4, 4))
            for link in chain:
                pose = link.at(stamps) @ pose
            upwards.append(pose)
        return _inverse(upwards[0]) @ upwards[1]

    def stamps(self, target: str, source: str) -> Floats:
        """At which anything between the two frames was published."""
        links = [link for chain in self._chains(target, source) for link in chain]
        return np.unique(np.concatenate([[], *(link.stamps for link in links)]))

    def _chains(self, *frames: str) -> list[list[Link]]:
        """The links from each frame up to the nearest ancestor of both."""
        first, second = map(self._ancestry, frames)
        shared = set(first) & set(second)
        return [[self.links[f] for f in chain if f not in shared] for chain in (first, second)]

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while (link := self.links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames


def _matrices(rows: Floats) -> Floats:
    """From rows of a translation and a quaternion of any length."""
    vector, w = rows[:, 3:6], rows[:, 6, None, None]
    cross = np.cross(np.eye(3), vector[:, None])
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3] += 2 * (w * cross + cross @ cross) / (rows[:, 3:] ** 2).sum(1)[:, None, None]
    poses[:, :3, 3] = rows[:, :3]
    return poses


def _inverse(poses: Floats) -> Floats:
    inverse = np.array(poses)
    inverse[:, :3, :3] = poses[:, :3, :3].transpose(0, 2, 1)
    inverse[:, :3, 3:] = -inverse[:, :3, :3] @ poses[:, :3, 3:]
    return inverse
