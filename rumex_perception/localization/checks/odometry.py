"""Checks odometry against optical flow."""

import cv2
import numpy as np

from rumex_perception.arrays import Floats
from rumex_perception.leaves import axes_along
from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.thumbnail import Thumbnail
from rumex_perception.mapping import OpticalFlow
from rumex_perception.mapping.steps import ground_shift, length_of
from rumex_perception.poses import heading_of

_FEWEST_POINTS = 8
_INLIERS = 0.6  # the share of the points that must move together
_POINT_ERROR = 0.004  # metres
_PARALLAX = 0.15  # of a point's shift: grass and leaves are nearer than the ground, and move more

# Lengths are metres by which the ground under the camera shifts.
_STILL = 0.0005
_DISAGREEING = 0.6  # of the longer step
_MOST_PER_FRAME = 0.04  # so that no single frame, such as a jolt or a jump, raises the alarm
_SUSPECT, _ALARM, _ALARM_SECONDS = 0.05, 0.1, 0.25


class OdometryCheck:
    """Adds up the innovations since odometry and the picture last agreed, as a CUSUM test does."""

    def __init__(self) -> None:
        self._last: tuple[FrameGeometry, Thumbnail] | None = None
        self._sum, self._seconds = np.zeros(4), 0.0
        self._fault: Fault | None = None
        self.flow = OpticalFlow()  # of the frame that was last checked

    @property
    def suspect(self) -> bool:
        """Whether a fault may be beginning, in which case the frame's plants are no evidence."""
        return self.flow.velocity is not None and length_of(self._sum) > _SUSPECT

    def check(self, frame: FrameGeometry, picture: Thumbnail) -> Fault | None:
        last, self._last = self._last, (frame, picture)
        self.flow = OpticalFlow(alarm=self._fault is not None)
        if last is None or picture.repeats(last[1]):
            return self._fault
        before, earlier_picture = last
        if (seen := visual_step(before, frame, earlier_picture.flow_to(picture))) is not None:
            reading, seconds = frame.odometry, frame.stamp - before.stamp
            reported, lens = reading.step_since(before.odometry), reading.camera_position
            agrees = self._add(ground_shift(reported, lens), ground_shift(seen, lens), seconds)
            self.flow = OpticalFlow(seen / seconds, agrees, alarm=self._fault is not None)
        return self._fault

    def _add(self, reported: Floats, seen: Floats, seconds: float) -> bool:
        """Returns whether the two shifts agree."""
        innovation, longer = length_of(reported - seen), max(length_of(reported), length_of(seen))
        if innovation < max(_DISAGREEING * longer, _STILL):
            self._fault, self._sum, self._seconds = None, np.zeros(4), 0.0
            return True
        self._sum = self._sum + (reported - seen) * min(_MOST_PER_FRAME / innovation, 1)
        self._seconds += seconds
        if not self._fault and length_of(self._sum) > _ALARM and self._seconds > _ALARM_SECONDS:
            self._fault = _disagreement(length_of(reported), length_of(seen))
        return False


def visual_step(
    before: FrameGeometry, after: FrameGeometry, flow: tuple[Floats, Floats]
) -> Floats | None:
    """Visual odometry on the ground plane. None unless most of the picture moves together."""
    starts, ends = before.on_ground(flow[0])[:, :2], after.on_ground(flow[1])[:, :2]
    on_ground = np.isfinite(starts + ends).all(axis=1)
    starts, ends = starts[on_ground], ends[on_ground]
    if len(starts) < _FEWEST_POINTS:
        return None
    shift = float(np.median(np.linalg.norm(starts - ends, axis=1)))
    tolerance = _POINT_ERROR + min(_PARALLAX * shift, 0.015)
    fit, inliers = cv2.estimateAffinePartial2D(
        ends, starts, ransacReprojThreshold=tolerance, maxIters=50
    )
    if fit is None or inliers.sum() < max(_INLIERS * len(starts), _FEWEST_POINTS):
        return None
    agreeing, turn = inliers.ravel() > 0, heading_of(np.asarray(fit, float))
    origin = starts[agreeing].mean(axis=0) - ends[agreeing].mean(axis=0) @ axes_along(turn)
    return np.array([*axes_along(turn / 2) @ origin, 0, turn])


def _disagreement(reported: float, seen: float) -> Fault:
    if reported < seen / 5:
        name = "stuck odometry"
        text = "The picture moves while the pose stands still. Check odometry."
    elif seen < reported / 5:
        name = "still picture"
        text = (
            "The picture stands still while the pose moves. "
            "Check that the camera is live, that nothing lies on its lens, and that wheels grip."
        )
    else:
        name = "picture and pose disagree"
        text = "The picture and the pose move differently. Check the mount's yaw and height."
    return Fault("location", name, f"{text} Meanwhile the camera is not used.", serious=True)
