"""Exposure and white balance of the colour sensor."""

import pyrealsense2 as rs

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.errors import RumexError

EXPOSURE_STEPS_PER_MS = 10  # USB cameras count exposure in steps of 0.1 ms


def apply_controls(device: rs.device, settings: CameraSettings) -> None:
    """Also sets the automatic modes, because a camera keeps the last program's settings."""
    sensor = next(
        sensor
        for sensor in device.sensors
        if any(profile.stream_type() == rs.stream.color for profile in sensor.profiles)
    )
    wanted = {
        rs.option.auto_exposure_priority: 0.0,  # 0 keeps the frame rate in poor light
        rs.option.enable_auto_exposure: float(not settings.exposure_ms),
        rs.option.enable_auto_white_balance: float(not settings.white_balance),
    }
    wanted = {option: value for option, value in wanted.items() if sensor.supports(option)}
    for name, option, scale in (
        ("exposure_ms", rs.option.exposure, EXPOSURE_STEPS_PER_MS),
        ("white_balance", rs.option.white_balance, 1),
    ):
        if value := getattr(settings, name):
            wanted[option] = _nearest_allowed_value(sensor, option, name, value, scale)
    for option, value in wanted.items():
        sensor.set_option(option, value)


def _nearest_allowed_value(
    sensor: rs.sensor, option: rs.option, name: str, value: float, scale: int
) -> float:
    if not sensor.supports(option):
        raise RumexError(f"This camera has no manual {name}. Set it to 0, for automatic.")
    limits = sensor.get_option_range(option)
    if not limits.min <= value * scale <= limits.max:
        raise RumexError(
            f"{name} is {value:g}, and this camera takes {limits.min / scale:g} to "
            f"{limits.max / scale:g}, or 0 for automatic."
        )
    return limits.min + round((value * scale - limits.min) / limits.step) * limits.step
