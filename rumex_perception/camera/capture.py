"""A colour frame and its depth frame from the SDK, converted to the units that ROS expects."""

import time
from dataclasses import dataclass

import cv2
import numpy as np
import pyrealsense2 as rs
from numpy.typing import NDArray

ENCODINGS = {
    rs.format.rgb8: "rgb8",
    rs.format.bgr8: "bgr8",
    rs.format.rgba8: "rgba8",
    rs.format.bgra8: "bgra8",
    rs.format.yuyv: "yuv422_yuy2",
    rs.format.uyvy: "yuv422",
}
MAX_AGE = 1.0  # seconds; a frame that seems older means that the system's clock has jumped


@dataclass(frozen=True)
class Calibration:
    """The colour camera's intrinsics, as sensor_msgs/CameraInfo gives them."""

    width: int
    height: int
    matrix: NDArray[np.float64]
    distortion_model: str
    distortion: list[float]


@dataclass(frozen=True)
class Capture:
    frames: rs.composite_frame
    aligner: rs.align

    @property
    def color(self) -> np.ndarray:
        return np.asarray(self.frames.get_color_frame().get_data())

    @property
    def encoding(self) -> str:
        return ENCODINGS[self.frames.get_color_frame().profile.format()]

    @property
    def calibration(self) -> Calibration:
        lens = self.frames.get_color_frame().profile.as_video_stream_profile().intrinsics
        matrix = np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]])
        if lens.model == rs.distortion.kannala_brandt4:
            return Calibration(lens.width, lens.height, matrix, "equidistant", lens.coeffs[:4])
        return Calibration(lens.width, lens.height, matrix, "plumb_bob", lens.coeffs)

    def age(self) -> float:
        """Seconds since the colour frame was taken, or 0 if it is not stamped in host time."""
        color = self.frames.get_color_frame()
        age = time.time() - color.timestamp / 1000
        on_host_clock = color.frame_timestamp_domain != rs.timestamp_domain.hardware_clock
        return age if on_host_clock and 0 < age < MAX_AGE else 0.0

    def aligned_depth(self) -> NDArray[np.uint16] | None:
        """Depth in millimetres at each colour pixel, 0 where unknown. Aligning is slow."""
        depth = self.frames.get_depth_frame()
        if not depth:
            return None
        aligned = self.aligner.process(self.frames).get_depth_frame()
        return to_millimetres(np.asarray(aligned.get_data()), depth.get_units())


def to_millimetres(counts: NDArray[np.uint16], unit: float) -> NDArray[np.uint16]:
    """`unit` is the depth scale in metres per count: 0.00025 on an L515, 0.001 on most others."""
    scaled = cv2.addWeighted(counts, 1000 * unit, counts, 0, 0)  # rounds and saturates
    return np.asarray(scaled, np.uint16)
