"""Leaves, keypoints and plants as standard messages, in the CDR that a publisher takes as it is.

rclpy converts a message object by object, and each detection is over a dozen of them.
"""

import struct
from collections.abc import Iterable
from typing import Any

import numpy as np
from sensor_msgs.msg import PointField
from std_msgs.msg import Header

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, KEYPOINTS, Leaves
from rumex_perception.localization import Tracks

_LITTLE_ENDIAN = b"\0\1\0\0"  # alignment counts from the end of this
_FIELDS = "x", "y", "z", "u", "v", "score", "visible", "depth_source"
_ON_BLADE = np.arange(KEYPOINTS) >= BASE
_UNKNOWN_ANGLE = 1e6  # the variance of a root's orientation, which has no meaning

# The numbers of a detection, in the order of vision_msgs: its one result, and then its box.
_POSE = [("position", "<f8", 3), ("xyz", "<f8", 3), ("w", "<f8")]
_RESULT = [("score", "<f8"), ("pose", _POSE), ("covariance", "<f8", (6, 6))]
_LEAF = np.dtype([*_RESULT, ("center", "<f8", 2), ("theta", "<f8"), ("size", "<f8", 2)])
_PLANT = np.dtype([*_RESULT, ("center", _POSE), ("size", "<f8", 3)])


def leaf_array(header: Header, leaves: Leaves) -> bytes:
    """A vision_msgs/Detection2DArray."""
    rows = np.zeros(len(leaves), _LEAF)
    rows["score"], rows["pose"]["w"] = leaves.score, 1
    rows["center"], rows["size"] = leaves.center, leaves.sides
    rows["theta"] = -leaves.angle  # vision_msgs turns counter-clockwise on screen
    return _detections(header, "dock_leaf", rows, [_string("")] * len(rows))


def plant_array(header: Header, plants: Tracks) -> bytes:
    """A vision_msgs/Detection3DArray."""
    rows = np.zeros(len(plants), _PLANT)
    rows["score"], rows["size"][:, :2] = plants.score, 2 * plants.reach[:, None]
    for pose in rows["pose"], rows["center"]:
        pose["position"], pose["w"] = plants.position, 1
    rows["covariance"][:, :3, :3] = plants.covariance
    rows["covariance"][:, 3:, 3:] = _UNKNOWN_ANGLE * np.eye(3)
    return _detections(header, "dock", rows, (_string(str(name)) for name in plants.id.tolist()))


def keypoint_cloud(header: Header, leaves: Leaves, points: Floats, source: Any) -> bytes:
    """A sensor_msgs/PointCloud2 of height 1: sensor_msgs_py scrambles organised clouds."""
    table = np.empty((len(points), len(_FIELDS)), "<f4")
    table[:, :3], table[:, 3:5] = points, leaves.keypoints.reshape(-1, 2)
    table[:, 5] = leaves.score.repeat(KEYPOINTS)
    table[:, 6], table[:, 7] = (leaves.has_stem[:, None] | _ON_BLADE).ravel(), source
    shape = struct.pack("<3I", 1, len(table), len(_FIELDS))
    steps = struct.pack("<?3x3I", False, 4 * len(_FIELDS), table.nbytes, table.nbytes)
    is_dense = struct.pack("?3x", np.isfinite(points).all().item())
    parts = _header(header), shape, _POINT_FIELDS, steps, table.tobytes(), is_dense
    return _LITTLE_ENDIAN + b"".join(parts)


def _detections(header: Header, class_id: str, rows: Any, ids: Iterable[bytes]) -> bytes:
    stamped, numbers, size = _header(header), rows.tobytes(), rows.itemsize
    opening = stamped + struct.pack("<I", 1) + _string(class_id)
    body = bytearray(stamped + struct.pack("<I", len(rows)))
    for row, name in enumerate(ids):
        body += opening
        body += bytes(-len(body) % 8) + numbers[row * size : (row + 1) * size] + name
    return _LITTLE_ENDIAN + body


def _header(header: Header) -> bytes:
    return struct.pack("<iI", header.stamp.sec, header.stamp.nanosec) + _string(header.frame_id)


def _string(text: str) -> bytes:
    """Padded to four bytes, to which everything that follows a string here is aligned."""
    encoded = text.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded + bytes(-len(encoded) % 4)


_POINT_FIELDS = b"".join(
    _string(name) + struct.pack("<IB3xI", 4 * index, PointField.FLOAT32, 1)
    for index, name in enumerate(_FIELDS)
)
