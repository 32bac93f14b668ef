"""What is serialized by hand, as rclpy reads it, at every alignment of its strings."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, Pose, Vector3
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from support.models import straight_leaf
from support.ros_detector import header, table
from vision_msgs.msg import (
    BoundingBox3D,
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from rumex_perception.leaves import Leaves
from rumex_perception.localization import Tracks
from rumex_perception.ros.detector.serialized import keypoint_cloud, leaf_array, plant_array

pytestmark = [
    pytest.mark.parametrize("count", [0, 1, 9]),
    pytest.mark.parametrize("frame", [*("x" * length for length in range(8)), "blåbær"]),
]


def some_leaves(count):
    return Leaves.concatenate(
        [straight_leaf((40 + n, 32), angle=n / 4, has_stem=n % 2 == 0) for n in range(count)]
    )


def result(class_id, score):
    made = ObjectHypothesisWithPose()
    made.hypothesis.class_id, made.hypothesis.score = class_id, float(score)
    return made


def test_leaves(frame, count):
    stamped, leaves = header(12.5, frame), some_leaves(count)
    expected = Detection2DArray(header=stamped)
    for row in range(count):
        leaf = Detection2D(header=stamped, results=[result("dock_leaf", leaves.score[row])])
        leaf.bbox.center.position.x, leaf.bbox.center.position.y = leaves.center[row].tolist()
        leaf.bbox.center.theta = -float(leaves.angle[row])
        leaf.bbox.size_x, leaf.bbox.size_y = leaves.sides[row].tolist()
        expected.detections.append(leaf)
    assert deserialize_message(leaf_array(stamped, leaves), Detection2DArray) == expected


def test_plants(frame, count):
    stamped, random = header(12.5, frame), np.random.default_rng(0).random
    roots = random((count, 3)), random((count, 3, 3)), random(count), random(count)
    plants = Tracks(*roots, 10 ** np.arange(count), np.ones(count, int), random(count))
    expected = Detection3DArray(header=stamped)
    for position, covariance, score, reach, name in zip(*roots, plants.id, strict=True):
        root, dock = (
            Pose(position=Point(x=position[0], y=position[1], z=position[2])),
            result("dock", score),
        )
        whole = 1e6 * np.eye(6)
        whole[:3, :3] = covariance
        dock.pose.pose, dock.pose.covariance = root, whole.ravel()
        box = BoundingBox3D(center=root, size=Vector3(x=2 * reach, y=2 * reach))
        plant = Detection3D(header=stamped, results=[dock], bbox=box, id=str(name))
        expected.detections.append(plant)
    assert deserialize_message(plant_array(stamped, plants), Detection3DArray) == expected


@pytest.mark.parametrize("z", [0.5, np.nan])
def test_keypoints(frame, count, z):
    stamped, leaves = header(12.5, frame), some_leaves(count)
    points, source = np.tile([1, 2, z], (8 * count, 1)), np.arange(8 * count) % 3
    cloud = deserialize_message(keypoint_cloud(stamped, leaves, points, source), PointCloud2)
    assert (cloud.header, cloud.height, cloud.width) == (stamped, 1, 8 * count)
    assert (cloud.point_step, cloud.row_step, cloud.is_bigendian) == (32, 256 * count, False)
    assert cloud.is_dense == np.isfinite(points).all()
    assert {(field.datatype, field.count) for field in cloud.fields} == {(7, 1)}
    found = table(cloud)
    np.testing.assert_array_equal(np.dstack([found[c] for c in "xyz"]).reshape(-1, 3), points)
    np.testing.assert_allclose(np.dstack([found["u"], found["v"]]), leaves.keypoints, rtol=1e-6)
    np.testing.assert_allclose(found["score"][:, 7], leaves.score, rtol=1e-6)
    np.testing.assert_array_equal(found["visible"].sum(axis=1), 5 + 3 * leaves.has_stem)
    np.testing.assert_array_equal(found["depth_source"].ravel(), source)
