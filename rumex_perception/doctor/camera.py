"""Checks that each RealSense delivers colour and depth at the rate that it was asked for."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from rumex_perception.camera.settings import CameraSettings
from rumex_perception.doctor.finding import Finding, Grade
from rumex_perception.errors import RumexError

if TYPE_CHECKING:
    from rumex_perception.camera.capture import Capture
    from rumex_perception.camera.realsense import Camera

_TIMED_FRAMES = 30
_MIN_RATE_SHARE = 0.8  # of the frame rate that was asked for
_MIN_DEPTH_SHARE = 0.2  # of the pixels


def check_cameras(cameras: Sequence[CameraSettings]) -> Iterator[tuple[str, Finding]]:
    """Yields each finding with its camera's name. A camera that fails does not stop the others.

    All cameras stream while each is timed, so that a USB bus too slow for them together shows.
    """
    if not cameras:  # a robot that has only drivers may lack the SDK's libraries
        return
    if not find_spec("pyrealsense2"):
        text = "pyrealsense2 is not installed; only the camera node needs it."
        yield from ((settings.name, Finding(Grade.SKIP, text)) for settings in cameras)
        return
    from rumex_perception.camera.realsense import Camera

    with ExitStack() as cleanup:
        streaming = []
        for settings in cameras:
            camera = cleanup.enter_context(closing(Camera(settings)))
            try:
                _wait_for_capture(camera)
                streaming.append(camera)
            except RumexError as error:
                yield settings.name, _failure(error)
        for camera in streaming:
            try:
                yield from ((camera.settings.name, finding) for finding in _measure(camera))
            except RumexError as error:
                yield camera.settings.name, _failure(error)


def _measure(camera: Camera) -> Iterator[Finding]:
    from rumex_perception.camera.discovery import SDK_VERSION

    for _ in range(2):  # the first frame may have been waiting in the SDK's queue
        capture = _wait_for_capture(camera)
    start = time.perf_counter()
    for _ in range(_TIMED_FRAMES):
        capture = _wait_for_capture(camera)
    rate = _TIMED_FRAMES / (time.perf_counter() - start)
    height, width = capture.color.shape[:2]
    depth = capture.aligned_depth()
    depth_share = 0.0 if depth is None else float((depth > 0).mean())
    yield Finding(
        Grade.OK,
        f"SDK {SDK_VERSION} gives {width}x{height} at {rate:.0f} Hz, "
        f"with depth at {depth_share:.0%} of the pixels.",
    )
    if rate < _MIN_RATE_SHARE * camera.settings.fps:
        yield Finding(
            Grade.WARN,
            f"That is short of {camera.settings.fps} Hz. Check the USB 3 cable, and what else "
            "shares its USB controller.",
        )
    if depth_share < _MIN_DEPTH_SHARE:
        yield Finding(
            Grade.WARN,
            "There is little depth, as in sunlight. The detector will use the ground plane.",
        )


def _wait_for_capture(camera: Camera) -> Capture:
    while (capture := camera.read()) is None:  # `read` raises if the camera stays silent
        pass
    return capture


def _failure(error: RumexError) -> Finding:
    return Finding(Grade.FAIL, f"{error} To leave this check out, add `--skip camera`.")
