"""From pixels to rays, by a camera's intrinsics and distortion."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from rumex_perception.arrays import Bools, Floats, Size
from rumex_perception.errors import RumexError
from rumex_perception.localization.faults import Fault

# How many coefficients OpenCV takes for each model. Drivers send fewer, or pad them with zeros.
_COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}
_GRID = (32, 20)
_WIDEST = np.radians(85)  # the largest angle of a ray from the optical axis
_NEWTON_STEPS = 20
_LAST_STEP = 0.0002  # Newton's method stops here, as the error left is about its square
_NO_MOTION = np.zeros(3)
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-6)  # steps, pixels
_MARGIN = 0.1  # a share of the frame; truncated leaves have keypoints this far outside it


@dataclass(frozen=True, eq=False)
class CameraModel:
    size: Size
    intrinsics: Floats  # 3 x 3, as in camera_info: the first pixel's centre is (0, 0)
    distortion: Floats
    fisheye: bool = False

    @classmethod
    def from_info(cls, info: Any) -> CameraModel:
        """`info` has the fields of a sensor_msgs/CameraInfo."""
        intrinsics, given = np.array(info.k, float).reshape(3, 3), np.array(info.d, float)
        if not np.isfinite([*intrinsics.flat, *given]).all() or intrinsics.diagonal().min() <= 0:
            raise RumexError("camera_info holds no calibration. Calibrate the camera.")
        most = _COEFFICIENTS.get(info.distortion_model, 0)
        if given[most:].any():
            raise RumexError(
                f"camera_info has the distortion model '{info.distortion_model}' with "
                f"{len(given)} coefficients. Calibrate as one of {', '.join(_COEFFICIENTS)}."
            )
        distortion = np.zeros(max(most, 4))
        distortion[: len(given[:most])] = given[:most]

        binning = np.maximum([info.binning_x, info.binning_y], 1)
        intrinsics[:2, 2] += 0.5 - np.array([info.roi.x_offset, info.roi.y_offset])
        intrinsics[:2] /= binning[:, None]
        intrinsics[:2, 2] -= 0.5
        width, height = (info.roi.width or info.width, info.roi.height or info.height) // binning
        fisheye = info.distortion_model == "equidistant"
        return cls((int(width), int(height)), intrinsics, distortion, fisheye)

    def check_size(self, size: Size) -> Fault | None:
        if size == self.size:
            return None
        text = (
            f"camera_info is for {self.size[0]}x{self.size[1]} and the image is {size[0]}x{size[1]}"
            ", so plants can't be located. Use the colour camera's camera_info."
        )
        return Fault("location", "wrong calibration", text)

    def rays(self, pixels: Floats) -> Floats:
        """N x 3 in the optical frame, with z = 1, for pixels whose first centre is (0.5, 0.5).

        Each ray projects back to its pixel, or is NaN if none does.
        """
        wanted = np.asarray(pixels, float) - 0.5
        if len(wanted) and self._is_mild:
            low, high = self._frame_with_margin
            if ((low <= wanted) & (wanted <= high)).all():
                return self._undistorted(wanted)
        return self._solved(wanted)

    def _undistorted(self, wanted: Floats) -> Floats:
        """Uses OpenCV's iteration, which is quick but does not converge for a strong lens."""
        ideal: Any = cv2.undistortImagePoints(
            wanted[:, None], self.intrinsics, self.distortion, None, _CONVERGED
        )
        rays = np.ones((len(wanted), 3))
        rays[:, :2] = self._normalised(ideal.reshape(-1, 2))
        return rays

    @cached_property
    def _frame_with_margin(self) -> Floats:
        return np.outer((-_MARGIN, 1 + _MARGIN), self.size)

    @cached_property
    def _is_mild(self) -> bool:
        """Whether OpenCV finds the true rays all over the frame and its margin."""
        low, high = self._frame_with_margin
        wanted = np.dstack(np.meshgrid(*np.linspace(low, high, 33).T)).reshape(-1, 2)
        return not self.fisheye and np.allclose(
            self._undistorted(wanted), self._solved(wanted), rtol=0, atol=1e-6
        )

    def _solved(self, wanted: Floats) -> Floats:
        """Inverts the projection by Newton's method."""
        rays = self._radial_guess(wanted)
        unsolved = np.arange(len(rays))
        for _ in range(_NEWTON_STEPS):
            if not len(unsolved):
                break
            projected, jacobian = self._project(rays[unsolved])
            steps = _solve(jacobian, wanted[unsolved] - projected)
            rays[unsolved, :2] += steps
            unsolved = unsolved[~(np.hypot(*steps.T) < _LAST_STEP)]
        rays[unsolved] = np.nan
        # Past its turning point a polynomial folds back, onto pixels that it doesn't describe.
        rays[np.hypot(rays[:, 0], rays[:, 1]) > self._radial_table[0][-1]] = np.nan
        return rays

    def shows(self, pixels: Floats) -> Bools:
        """Which of the pixels lie in the frame."""
        return np.asarray(((pixels >= 0) & (pixels < self.size)).all(axis=-1))

    @cached_property
    def grid(self) -> tuple[Any, Floats]:
        """The columns and rows of some pixels spread evenly over the frame, and their rays."""
        cells = np.indices(_GRID).reshape(2, -1).T
        whole = ((cells + 0.5) / _GRID * self.size).astype(int)
        return whole, self.rays(whole + 0.5)

    def _project(self, rays: Floats) -> tuple[Floats, Floats]:
        """Pixels as in camera_info, and their derivatives by each ray's x and y."""
        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        pixels, jacobian = project(
            rays[:, None], _NO_MOTION, _NO_MOTION, self.intrinsics, self.distortion
        )
        first = 11 if self.fisheye else 3  # the derivatives by translation equal those by x and y
        return pixels.reshape(-1, 2), jacobian[:, first : first + 2].reshape(-1, 2, 2)

    def _normalised(self, pixels: Floats) -> Floats:
        return (pixels - self.intrinsics[:2, 2]) / self.intrinsics.diagonal()[:2]

    def _radial_guess(self, pixels: Floats) -> Floats:
        distorted = self._normalised(pixels)
        radius = np.hypot(*distorted.T).clip(1e-9)
        true_radii, distorted_radii = self._radial_table
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = distorted * (np.interp(radius, distorted_radii, true_radii) / radius)[:, None]
        return rays

    @cached_property
    def _radial_table(self) -> tuple[Floats, Floats]:
        """Undistorted radii and their distorted ones, up to where the lens model folds back."""
        radii = np.tan(np.linspace(0, _WIDEST, 512))
        right, left = (
            self._normalised(self._project(np.outer(radii, (side, 0, 0)) + np.eye(3)[2])[0])[:, 0]
            for side in (1, -1)
        )
        distorted = (right - left) / 2  # tangential distortion cancels
        count = 1 + int(np.cumprod(np.diff(distorted) > 0).sum())
        return radii[:count], distorted[:count]


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """Uses Cramer's rule, because NumPy's solver would raise for one singular matrix."""
    (a, b, c, d), (x, y) = matrices.reshape(-1, 4).T, vectors.T
    with np.errstate(all="ignore"):
        return np.column_stack([d * x - b * y, a * y - c * x]) / (a * d - b * c)[:, None]
