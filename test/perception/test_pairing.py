"""Colour and depth messages are paired by their stamps."""

import weakref
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumex_perception.imaging.pairing import DepthPairing


class Message:
    def __init__(self, milliseconds):
        sec, nanosec = divmod(1_750_000_000_900_000_000 + milliseconds * 10**6, 10**9)
        self.header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec))


@given(st.permutations([(kind, frame) for kind in ("color", "depth") for frame in range(6)]))
def test_each_frame_gets_its_own_depth_in_any_order(arrivals):
    pairing, pairs = DepthPairing(), {}
    depths = [Message(33 * frame + 5) for frame in range(6)]
    for kind, frame in arrivals:
        if kind == "color":
            pairs[frame] = pairing.add_color(Message(33 * frame))
        else:
            pairing.add_depth(depths[frame])
    assert [pairs[frame].depth for frame in range(6)] == depths
    assert all(pair.has_depth.is_set() for pair in pairs.values())


@pytest.mark.parametrize(("apart", "paired"), [(-17, False), (-15, True), (15, True), (17, False)])
def test_stamps_must_agree_to_16_ms(apart, paired):
    pairing = DepthPairing()
    pair = pairing.add_color(Message(0))
    assert not pairing.has_seen_depth
    pairing.add_depth(Message(apart))
    assert pairing.has_seen_depth
    assert (pair.depth is not None) == pair.has_depth.is_set() == paired


def test_only_the_newest_depths_are_kept_and_no_dropped_frame():
    pairing, colors, depths = DepthPairing(kept_depths=3), weakref.WeakSet(), weakref.WeakSet()
    for frame in range(50):
        color, depth = Message(100 * frame), Message(100 * frame + 50)
        colors.add(pairing.add_color(color).color)
        pairing.add_depth(depth)
        depths.add(depth)
    del color, depth
    assert (len(colors), len(depths)) == (0, 3)
