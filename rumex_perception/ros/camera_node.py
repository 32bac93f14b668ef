"""The rumex_camera node. Its topics and frames are named as Clearpath names a RealSense's."""

import time

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from rumex_perception.camera.capture import Calibration, Capture
from rumex_perception.camera.discovery import SDK_VERSION
from rumex_perception.camera.realsense import Camera
from rumex_perception.camera.settings import LIVE_SETTINGS, CameraSettings
from rumex_perception.errors import RumexError
from rumex_perception.localization import Fault
from rumex_perception.poses import BODY_TO_OPTICAL
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.messages import image_message
from rumex_perception.ros.common.parameters import Parameters
from rumex_perception.ros.mount_node import publish_static_transforms, static_transform

_RETRY_DELAY = 1.0  # seconds
_WAITING = Fault("camera", "no frames", "Waiting for frames.", serious=True)


class CameraNode(Node):
    def __init__(self) -> None:
        super().__init__("rumex_camera")
        read_only = CameraSettings.model_fields.keys() - LIVE_SETTINGS
        self._settings = Parameters(self, CameraSettings, self._adjust, read_only).current
        self._camera = Camera(self._settings)
        self._diagnostics = Diagnostics(self)
        # Reliable publishers match any subscriber. Their queues are short, so a slow subscriber
        # loses old frames and does not delay the node.
        self._color = self.create_publisher(Image, "color/image", 2)
        self._depth = self.create_publisher(Image, "aligned_depth_to_color/image", 2)
        self._infos = [
            self.create_publisher(CameraInfo, f"{stream}/camera_info", 2)
            for stream in ("color", "aligned_depth_to_color")
        ]
        frames = self._settings.link_frame, self._settings.optical_frame
        link_to_optical = static_transform(*frames, (0.0, 0.0, 0.0), BODY_TO_OPTICAL)
        publish_static_transforms(self, [link_to_optical])
        self.create_timer(1.0, self._report)

    def step(self) -> None:
        """Waits briefly for a frame and publishes it."""
        try:
            capture = self._camera.read()
        except RumexError as error:
            text = f"{error} Trying again every second."
            self._diagnostics.note(Fault("camera", "no camera", text, serious=True))
            time.sleep(_RETRY_DELAY)
            return
        if capture is not None:
            self._diagnostics.count("frames")
            self._publish(capture)

    def destroy_node(self) -> None:
        self._camera.close()
        super().destroy_node()

    def _publish(self, capture: Capture) -> None:
        # A recording gets the current time, so that the robot's live TF covers its stamps.
        age = 0.0 if self._settings.recording else capture.age()
        taken = self.get_clock().now() - Duration(seconds=age)
        header = Header(stamp=taken.to_msg(), frame_id=self._settings.optical_frame)
        info = _camera_info(header, capture.calibration)
        for publisher in self._infos:
            publisher.publish(info)
        self._color.publish(image_message(header, capture.color, capture.encoding))
        if self._settings.depth and self._depth.get_subscription_count():
            depth = capture.aligned_depth()
            if depth is not None:
                self._depth.publish(image_message(header, depth, "16UC1"))

    def _adjust(self, settings: CameraSettings, _: set[str]) -> None:
        self._camera.adjust(settings)

    def _report(self) -> None:
        rate = self._diagnostics.rate("frames")
        if not rate and self._diagnostics.faults in ([], [_WAITING]):
            self._diagnostics.note(_WAITING)
        self._diagnostics.publish({"camera": {"rate (Hz)": rate, "SDK": SDK_VERSION}})


def _camera_info(header: Header, calibration: Calibration) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=calibration.width,
        height=calibration.height,
        distortion_model=calibration.distortion_model,
        d=calibration.distortion,
        k=calibration.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(calibration.matrix @ np.eye(3, 4)).ravel(),
    )
