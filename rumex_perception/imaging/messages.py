"""Decodes ROS image messages to RGB or depth, whether they are live or from a bag.

A message is any object with the fields of sensor_msgs' Image or CompressedImage.
"""

from __future__ import annotations

import re
import struct
from io import BytesIO
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np
import zstandard
from numpy.typing import NDArray

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.photos import (
    MAX_PIXELS,
    BadImage,
    Reduced,
    Reduction,
    open_picture,
    reduce_jpeg,
    rgb_pixels,
    unreduced,
)


class Layout(NamedTuple):
    dtype: str
    channels: int
    to_rgb: int | None = None  # the code for cv2.cvtColor


_UYVY = Layout("u1", 2, cv2.COLOR_YUV2RGB_UYVY)
_YUYV = Layout("u1", 2, cv2.COLOR_YUV2RGB_YUY2)
_FAMILIES = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a Bayer pattern by its second row, ROS by its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
COLOR_LAYOUTS = {
    **{f"{name}8": Layout("u1", *family) for name, family in _FAMILIES.items()},
    **{f"{name}16": Layout("u2", *family) for name, family in _FAMILIES.items()},
    "8UC1": Layout("u1", 1, cv2.COLOR_GRAY2RGB),
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "yuy2": _YUYV,
}
# These have a luma plane, followed by a plane of half as many rows with interleaved chroma.
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
DEPTH_LAYOUTS = {"16UC1": Layout("u2", 1), "mono16": Layout("u2", 1), "32FC1": Layout("f4", 1)}
# compressed_depth_image_transport puts this header before the PNG.
_DEPTH_HEADER = struct.Struct("<iff")
_SPELLINGS = {name.lower(): name for name in (*COLOR_LAYOUTS, *_SEMI_PLANAR, *DEPTH_LAYOUTS)}
_REALSENSE_ZSTD = re.compile(r"; zstd; (\d{1,9})x(\d{1,9}) step=(\d{1,9})")
_VIDEO = re.compile(r"h\.?26[45]|hevc|av1|vp[89]", re.IGNORECASE)


def encoding_of(message: Any) -> str:
    """The pixel encoding. A compressed image that states none gives its file format instead."""
    stated = message.format if _is_compressed(message) else message.encoding
    name = str(stated).partition(";")[0].strip()
    return _SPELLINGS.get(name.lower(), name)


def is_depth(message: Any) -> bool:
    if encoding_of(message) in DEPTH_LAYOUTS:
        return True
    if not _is_compressed(message):
        return False
    if encoding_of(message).lower() != "png":
        return "compressedDepth" in message.format
    with open_picture(BytesIO(message.data), "A PNG frame") as picture:
        return picture.mode.startswith("I")  # one channel of 16 bits


def decode_color(message: Any) -> RgbImage:
    """Don't write to the result: for rgb8 it is a view of the message's own bytes."""
    return decode_reduced(message, unreduced).image


def decode_reduced(message: Any, reduction: Reduction) -> Reduced:
    message = _without_zstd(message)
    encoding = encoding_of(message)
    if _is_compressed(message):
        return _decompress_color(message, encoding, reduction)
    if encoding in _SEMI_PLANAR:
        return Reduced(cv2.cvtColor(_planes(message), _SEMI_PLANAR[encoding]))
    if encoding not in COLOR_LAYOUTS:
        raise BadImage(
            f"The encoding '{encoding}' is not a known colour encoding. Use the camera's colour "
            "topic, in rgb8, bgr8, rgba8, bgra8, mono8, YUV 4:2:2, NV12 or Bayer."
        )
    return Reduced(_to_rgb(_pixels(message, COLOR_LAYOUTS[encoding]), encoding))


def decode_depth(message: Any) -> tuple[NDArray[Any], float]:
    """Returns the raw depth values and their unit in metres.

    Callers scale only the pixels that they use, since scaling a whole image takes milliseconds.
    """
    message = _without_zstd(message)
    encoding = encoding_of(message)
    if encoding not in DEPTH_LAYOUTS:
        raise BadImage(
            f"The encoding '{encoding}' is not depth. Use a topic in 16UC1 (mm) or 32FC1 (m)."
        )
    if _is_compressed(message):
        stored = _decompress_depth(message, encoding)
    else:
        stored = _pixels(message, DEPTH_LAYOUTS[encoding])[..., 0]
    return stored, 1.0 if encoding == "32FC1" else 0.001


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _without_zstd(message: Any) -> Any:
    """Decompresses a RealSense SDK frame, whose format reads `YUYV; zstd; 64x48 step=128`."""
    layout = _REALSENSE_ZSTD.search(message.format) if _is_compressed(message) else None
    if not layout:
        return message
    width, height, step = map(int, layout.groups())
    if width * height > MAX_PIXELS or step * height > 4 * MAX_PIXELS:
        raise BadImage(f"A '{message.format}' frame is too large to be a camera's.")
    try:
        # This limit leaves room for NV12's second plane, and for noticing excess data.
        data = zstandard.ZstdDecompressor().stream_reader(message.data).read(2 * step * height)
    except zstandard.ZstdError as error:
        raise BadImage(f"A '{message.format}' frame can't be read: {error}.") from error
    shape = {"width": width, "height": height, "step": step}
    return SimpleNamespace(encoding=encoding_of(message), is_bigendian=0, data=data, **shape)


def _planes(message: Any) -> NDArray[np.uint8]:
    """Both planes of a semi-planar frame, one above the other, without the rows' padding."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    data = np.frombuffer(message.data, np.uint8)
    rows = height * 3 // 2
    # Some drivers include the chroma plane in `step` or in `height`, so that the data's length is
    # step x height.
    if len(data) == step * height:
        rows, step = (rows, width) if 2 * step == 3 * width else (height, step)
    if not 0 < width <= step or width % 2 or not rows or rows % 3 or len(data) != rows * step:
        raise BadImage(
            f"A {width}x{height} {message.encoding} frame needs even sides and "
            f"{height * 3 // 2 * max(step, width)} bytes, but holds {len(data)}."
        )
    return data.reshape(rows, step)[:, :width]


def _pixels(message: Any, layout: Layout) -> NDArray[Any]:
    """Height x width x channels, without the rows' padding, in this machine's byte order."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    row = width * layout.channels * dtype.itemsize
    data = np.frombuffer(message.data, np.uint8)
    described = f"A {width}x{height} {message.encoding} frame"
    if not width or not height:
        raise BadImage(f"{described} is empty. Check the camera's driver.")
    if step < row:
        raise BadImage(f"{described} has rows of {row} bytes, but its step is {step}.")
    if len(data) != height * step:
        raise BadImage(f"{described} needs {height * step} bytes, but holds {len(data)}.")
    strides = (step, layout.channels * dtype.itemsize, dtype.itemsize)
    pixels: NDArray[Any] = np.ndarray((height, width, layout.channels), dtype, data, 0, strides)
    return pixels if dtype.itemsize == 1 else pixels.astype(layout.dtype, order="C", copy=False)


def _to_rgb(pixels: NDArray[Any], encoding: str) -> RgbImage:
    layout = COLOR_LAYOUTS[encoding]
    if layout.channels == 2 and pixels.shape[1] % 2:
        raise BadImage(f"A {encoding} frame can't have the odd width {pixels.shape[1]}.")
    if layout.to_rgb is not None:
        pixels = cv2.cvtColor(pixels, layout.to_rgb)
    return pixels if pixels.itemsize == 1 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


def _decompress_color(message: Any, encoding: str, reduction: Reduction) -> Reduced:
    if "compressedDepth" in message.format:
        raise BadImage(f"A '{message.format}' frame is depth. Use the camera's colour topic.")
    if _VIDEO.search(message.format):
        raise BadImage(f"A '{message.format}' frame is video. Use raw images, JPEG or PNG.")
    with open_picture(BytesIO(message.data), f"A '{message.format}' frame") as picture:
        if encoding.startswith("bayer") and encoding in COLOR_LAYOUTS and picture.mode != "RGB":
            return Reduced(_to_rgb(np.ascontiguousarray(rgb_pixels(picture)[..., 0]), encoding))
        factor = reduce_jpeg(picture, reduction(picture.size))
        image = rgb_pixels(picture)
    # This format means that OpenCV's BGR encoder was given RGB, so red and blue are swapped.
    if "compressed rgb" in message.format:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    return Reduced(image, factor)


def _decompress_depth(message: Any, encoding: str) -> NDArray[Any]:
    described = f"A '{message.format}' frame"
    has_header = "compressedDepth" in message.format
    if "rvl" in message.format or (encoding == "32FC1" and not has_header):
        raise BadImage(f"{described} can't be read. Use raw depth, or compressedDepth as PNG.")
    data = bytes(message.data)
    with open_picture(BytesIO(data[_DEPTH_HEADER.size * has_header :]), described) as picture:
        if not picture.mode.startswith("I"):
            raise BadImage(f"{described} has lost its 16 bits. Use raw depth, or compressedDepth.")
        stored = np.asarray(picture)
    if encoding != "32FC1":
        return stored
    # Float depth is sent as quantised inverse depth.
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(stored > 0, scale / (stored - offset), np.nan)
