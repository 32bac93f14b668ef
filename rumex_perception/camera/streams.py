"""Starts the streams of a camera or a recording. Closing `cleanup` stops them again."""

import logging
from contextlib import ExitStack
from pathlib import Path

import pyrealsense2 as rs

from rumex_perception.camera.capture import ENCODINGS
from rumex_perception.camera.controls import apply_controls
from rumex_perception.camera.discovery import SDK_VERSION, Mode, serial_of, video_modes
from rumex_perception.camera.settings import CameraSettings
from rumex_perception.errors import RumexError

log = logging.getLogger(__name__)

PREFERRED_DEPTH_WIDTH = 640  # pixels; the time to align depth grows with its size


def stream_camera(device: rs.device, settings: CameraSettings, cleanup: ExitStack) -> rs.syncer:
    """Opens the sensors directly, because an rs.pipeline holds colour back until depth arrives."""
    chosen = [_color_stream(device, settings)]
    depth_modes = video_modes(device, rs.stream.depth, rs.format.z16)
    if settings.depth and depth_modes:
        best = min(
            depth_modes,
            key=lambda mode: (
                abs(mode.fps - settings.fps),
                abs(mode.width - PREFERRED_DEPTH_WIDTH),
                -mode.height,
            ),
        )
        chosen.append(depth_modes[best])

    syncer = rs.syncer()
    for sensor, profile in chosen:
        # Put every sensor's stamps on the host's clock. An L515 has this option for each sensor,
        # and the SDK never pairs frames that were stamped by different clocks.
        if sensor.supports(rs.option.global_time_enabled):
            sensor.set_option(rs.option.global_time_enabled, 1)
        sensor.open(profile)
        cleanup.callback(sensor.close)
        sensor.start(syncer)
        cleanup.callback(sensor.stop)
    apply_controls(device, settings)
    log.info("Opened camera %s with SDK %s", serial_of(device), SDK_VERSION)
    return syncer


def play_recording(path: Path, cleanup: ExitStack) -> rs.pipeline:
    if not path.is_file():
        raise RumexError(f"There is no recording at {path}.")
    pipeline, config = rs.pipeline(), rs.config()
    try:
        config.enable_device_from_file(str(path), repeat_playback=True)
        streams = pipeline.start(config).get_streams()
    except RuntimeError as error:
        raise RumexError(
            f"SDK {SDK_VERSION} cannot play {path} ({error}). It plays only complete recordings by "
            "the RealSense SDK or Viewer; replay.launch.py plays other bags."
        ) from error
    cleanup.callback(pipeline.stop)
    if not any(s.stream_type() == rs.stream.color and s.format() in ENCODINGS for s in streams):
        raise RumexError(f"{path} has no colour stream. Record again with the RGB camera on.")
    log.info("Playing %s", path)
    return pipeline


def _color_stream(
    device: rs.device, settings: CameraSettings
) -> tuple[rs.sensor, rs.stream_profile]:
    modes = video_modes(device, rs.stream.color, rs.format.rgb8)
    wanted = Mode(settings.width, settings.height, settings.fps)
    if wanted not in modes:
        raise RumexError(
            f"The camera does not offer {wanted}. Use a USB 3 port and cable, or one of: "
            f"{', '.join(map(str, sorted(modes)))}."
        )
    return modes[wanted]
