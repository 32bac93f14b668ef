from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from support import strategies
from support.models import straight_leaf

from rumex_perception.leaves import Leaves


def test_corners_of_a_leaf_that_points_down():
    leaf = straight_leaf((10, 20), length=8, width=4, angle=np.pi / 2)
    np.testing.assert_allclose(leaf.corners[0], [(12, 24), (8, 24), (8, 16), (12, 16)])


@given(strategies.leaves(fewest=1), strategies.similarities())
def test_a_move_takes_boxes_and_keypoints_along(leaves, matrix):
    moved = leaves.transformed(matrix)
    corners = cv2.transform(leaves.corners, matrix)
    mirrored = np.linalg.det(matrix[:, :2]) < 0
    expected = corners[:, [1, 0, 3, 2]] if mirrored else corners
    np.testing.assert_allclose(moved.corners, expected, atol=1e-6)
    np.testing.assert_allclose(moved.keypoints, cv2.transform(leaves.keypoints, matrix), atol=1e-6)


@given(strategies.leaves())
def test_splitting_and_joining_loses_nothing(leaves):
    joined = Leaves.concatenate([leaves[row] for row in range(len(leaves))])
    for name, column in leaves.columns().items():
        np.testing.assert_array_equal(joined.columns()[name], column, strict=True)


def test_a_score_at_the_threshold_is_not_above_it():
    leaves = Leaves.concatenate([straight_leaf(score=score) for score in (0.25, 0.75, 0.5)])
    assert leaves.above(0.5).score.tolist() == [0.75]


def test_no_leaves_behave_like_some():
    none = Leaves.empty().above(0.5).transformed(np.eye(2, 3))
    assert (none.corners.shape, none.keypoints.shape) == ((0, 4, 2), (0, 8, 2))


@pytest.mark.parametrize(
    "change",
    [{"keypoints": np.zeros((1, 5, 2))}, {"length": [1, 2]}, {"center": [[0, np.nan]]}],
)
def test_a_malformed_column_is_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        replace(straight_leaf(), **change)
