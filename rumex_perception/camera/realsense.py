"""A RealSense camera that is opened by the first read, and reopened after every fault."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import pyrealsense2 as rs

from rumex_perception.camera.capture import Capture
from rumex_perception.camera.controls import apply_controls
from rumex_perception.camera.discovery import choose_device, connected_devices
from rumex_perception.camera.settings import CameraSettings
from rumex_perception.camera.streams import play_recording, stream_camera
from rumex_perception.errors import RumexError

WAIT_MS = 100


class Camera:
    def __init__(
        self,
        settings: CameraSettings,
        list_devices: Callable[[], list[rs.device]] = connected_devices,
        timeout: float = 5.0,
    ) -> None:
        """The camera counts as lost after `timeout` seconds without a colour frame."""
        self.settings = settings
        self._list_devices = list_devices
        self._timeout = timeout
        self._aligner = rs.align(rs.stream.color)
        self._cleanup = ExitStack()
        self._device: rs.device | None = None
        self._source: rs.syncer | rs.pipeline | None = None
        self._last_frame_time = 0.0

    def read(self) -> Capture | None:
        """The newest capture, or None if none has arrived. After an error, call it again."""
        try:
            if self._source is None:
                self._source = self._open()
                self._last_frame_time = time.monotonic()
            return self._next_capture(self._source)
        except RuntimeError as error:  # the SDK raises no other type
            self.close()
            raise RumexError(
                f"The camera failed ({error}). Check its cable, and that no other program has it."
            ) from error
        except RumexError:
            self.close()
            raise

    def adjust(self, settings: CameraSettings) -> None:
        """Changes exposure and white balance, now and after each reconnection."""
        if self._device is not None:
            try:
                apply_controls(self._device, settings)
            except RuntimeError as error:
                raise RumexError(f"The camera refused the change ({error}).") from error
        self.settings = settings

    def close(self) -> None:
        with suppress(RuntimeError):  # an unplugged camera cannot be told to stop
            self._cleanup.close()
        self._device = self._source = None

    def _open(self) -> rs.syncer | rs.pipeline:
        if self.settings.recording:
            return play_recording(Path(self.settings.recording).expanduser(), self._cleanup)
        self._device = choose_device(self._list_devices(), self.settings.serial)
        return stream_camera(self._device, self.settings, self._cleanup)

    def _next_capture(self, source: rs.syncer | rs.pipeline) -> Capture | None:
        arrived, frames = source.try_wait_for_frames(WAIT_MS)
        if arrived and frames.get_color_frame():
            self._last_frame_time = time.monotonic()
            return Capture(frames, self._aligner)
        if time.monotonic() - self._last_frame_time > self._timeout:
            raise RumexError(f"The camera sent nothing for {self._timeout:g} s. Check its cable.")
        return None
