"""Finds the camera, or says why it cannot be used."""

import sys
from typing import NamedTuple

import pyrealsense2 as rs

from rumex_perception.errors import RumexError

# The version is in the compiled module. In a wheel that is a submodule of pyrealsense2, and in a
# source build it is pyrealsense2 itself.
SDK_VERSION: str = sys.modules[rs.pipeline.__module__].__version__
LAST_SDK_WITH_L515 = (2, 54, 2)


class Mode(NamedTuple):
    width: int
    height: int
    fps: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height} at {self.fps} Hz"


def connected_devices() -> list[rs.device]:
    return available_devices(rs.context().query_devices())


def available_devices(listed: rs.device_list) -> list[rs.device]:
    """Leaves out the cameras that other processes are using, unless that leaves none.

    With the SDK's RSUSB backend, merely taking such a camera from the list raises an error.
    """
    devices, errors = [], []
    for index in range(len(listed)):
        try:
            devices.append(listed[index])
        except RuntimeError as error:
            errors.append(error)
    if errors and not devices:
        raise errors[0]
    return devices


def choose_device(connected: list[rs.device], serial: str) -> rs.device:
    devices = {serial_of(device): device for device in connected}
    if not devices:
        raise RumexError(no_camera_message(SDK_VERSION))
    if serial and serial not in devices:
        raise RumexError(
            f"No camera has serial {serial}, or another program is using it. "
            f"Available: {', '.join(devices)}."
        )
    return devices[serial or min(devices)]


def serial_of(device: rs.device) -> str:
    return str(device.get_info(rs.camera_info.serial_number))


def no_camera_message(sdk_version: str) -> str:
    message = "No RealSense camera found. Check the cable and the udev rules (docs/camera.md)."
    if tuple(map(int, sdk_version.split(".")[:3])) > LAST_SDK_WITH_L515:
        message += f" SDK {sdk_version} cannot see an L515, which needs 2.54.2."
    return message


def video_modes(
    device: rs.device, stream: rs.stream, pixel_format: rs.format
) -> dict[Mode, tuple[rs.sensor, rs.stream_profile]]:
    modes = {}
    for sensor in device.sensors:
        for profile in sensor.profiles:
            if profile.stream_type() == stream and profile.format() == pixel_format:
                video = profile.as_video_stream_profile()
                modes[Mode(video.width(), video.height(), video.fps())] = (sensor, profile)
    return modes
