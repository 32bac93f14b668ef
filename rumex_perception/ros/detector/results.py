"""Leaves, keypoints and plants as standard messages."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from rumex_perception.arrays import Floats
from rumex_perception.leaves import BASE, KEYPOINTS, Leaves
from rumex_perception.mapping import Tracks
from rumex_perception.ros.common.messages import as_data

_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "u", "v", "score", "visible", "depth_source"))
]
_ON_BLADE = np.arange(KEYPOINTS) >= BASE
_UNKNOWN_ANGLE = 1e6  # the variance of a root's orientation, which has no meaning


def leaf_array(header: Header, leaves: Leaves) -> Detection2DArray:
    detections = []
    rows = np.column_stack([leaves.score, leaves.center, leaves.sides, leaves.angle]).tolist()
    for score, x, y, length, width, angle in rows:
        leaf = Detection2D(header=header, results=[_result("dock_leaf", score)])
        box = leaf.bbox
        box.center.position.x, box.center.position.y, box.size_x, box.size_y = x, y, length, width
        box.center.theta = -angle  # vision_msgs turns counter-clockwise on screen
        detections.append(leaf)
    return Detection2DArray(header=header, detections=detections)


def plant_array(header: Header, plants: Tracks) -> Detection3DArray:
    covariances = np.tile(_UNKNOWN_ANGLE * np.eye(6), (len(plants), 1, 1))
    covariances[:, :3, :3] = plants.covariance
    detections = []
    for row, (x, y, z) in enumerate(plants.position.tolist()):
        root, diameter = Pose(position=Point(x=x, y=y, z=z)), 2 * float(plants.reach[row])
        dock = _result("dock", float(plants.score[row]))
        dock.pose.pose, dock.pose.covariance = root, covariances[row].ravel()
        box = BoundingBox3D(center=root, size=Vector3(x=diameter, y=diameter))
        detections.append(
            Detection3D(header=header, results=[dock], bbox=box, id=str(plants.id[row]))
        )
    return Detection3DArray(header=header, detections=detections)


def keypoint_cloud(header: Header, leaves: Leaves, points: Floats, source: Any) -> PointCloud2:
    """Its height is 1, because sensor_msgs_py scrambles organised clouds."""
    table = np.empty((len(points), len(_FIELDS)), "<f4")
    table[:, :3], table[:, 3:5] = points, leaves.keypoints.reshape(-1, 2)
    table[:, 5] = leaves.score.repeat(KEYPOINTS)
    table[:, 6], table[:, 7] = (leaves.has_stem[:, None] | _ON_BLADE).ravel(), source
    return PointCloud2(
        header=header,
        height=1,
        width=len(table),
        fields=_FIELDS,
        point_step=table.itemsize * len(_FIELDS),
        row_step=table.nbytes,
        data=as_data(table),
        is_dense=bool(np.isfinite(points).all()),
    )


def _result(class_id: str, score: float) -> ObjectHypothesisWithPose:
    return ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=class_id, score=score))
