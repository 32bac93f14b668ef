import array
import json
import os
import struct
import subprocess
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from support.bags import encoded, texture

from rumex_perception.imaging.messages import COLOR_LAYOUTS, BadImage, decode_color, decode_depth
from rumex_perception.localization import Depth

SYSTEM_PYTHON = "/usr/bin/python3"
CV_BRIDGE = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
results = []
for fields, wanted in json.load(sys.stdin):
    message = Image(**dict(fields, data=bytes(fields["data"])))
    results.append(CvBridge().imgmsg_to_cv2(message, wanted).tolist())
json.dump(results, sys.stdout)
"""
UNKNOWN_TO_CV_BRIDGE = {"yuv422_yuy2", "yuyv", "yuy2", "uyvy", "8UC1"}


def raw(pixels, encoding, padding=0, big_endian=False):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    data = b"".join(row.tobytes() + b"\xff" * padding for row in rows)
    height, width = pixels.shape[:2]
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=len(data) // height,
        data=array.array("B", data),
    )


def compressed(data, format):
    return SimpleNamespace(format=format, data=array.array("B", data))


def noise(encoding):
    dtype, channels, _ = COLOR_LAYOUTS[encoding]
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (6, 8, channels), dtype, True)


@pytest.fixture(scope="module")
def cv_bridge():
    """Debian's python3-cv-bridge, in the system's Python. It ignores `step`, so gets no padding."""

    def run(program, text=""):
        command = [SYSTEM_PYTHON, "-I", "-c", program]
        return subprocess.run(command, input=text, capture_output=True, text=True, env={})

    def convert(messages, wanted):
        jobs = [(vars(message) | {"data": list(message.data)}, wanted) for message in messages]
        result = run(CV_BRIDGE, json.dumps(jobs))
        if "ModuleNotFoundError" in result.stderr and not os.environ.get("CI"):
            pytest.skip("apt's python3-cv-bridge and python3-sensor-msgs are not installed")
        assert result.returncode == 0, result.stderr
        return [np.array(image) for image in json.loads(result.stdout)]

    return convert


def test_colour_agrees_with_cv_bridge(cv_bridge):
    messages = [
        raw(noise(encoding), encoding, big_endian=big_endian)
        for encoding in sorted(COLOR_LAYOUTS.keys() - UNKNOWN_TO_CV_BRIDGE)
        for big_endian in (False, True)
    ]
    for message, expected in zip(messages, cv_bridge(messages, "rgb8"), strict=True):
        np.testing.assert_array_equal(decode_color(message), expected, err_msg=message.encoding)


def metres_of(message):
    depth = Depth.from_message(message)
    rows, columns = np.indices(depth.values.shape)
    return depth.at(columns, rows)


def test_depth_agrees_with_cv_bridge(cv_bridge):
    stored = np.arange(1, 13).reshape(3, 4) * 301
    messages = [
        raw(stored.astype(dtype), encoding, big_endian=big_endian)
        for encoding, dtype in [("16UC1", "u2"), ("mono16", "u2"), ("32FC1", "f4")]
        for big_endian in (False, True)
    ]
    for message, expected in zip(messages, cv_bridge(messages, "passthrough"), strict=True):
        unit = 1 if message.encoding == "32FC1" else 0.001
        np.testing.assert_allclose(metres_of(message), expected * unit, rtol=1e-6)


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv"])
def test_yuv_is_bt601(encoding):
    first, second, u, v = 90, 160, 100, 170
    order = (first, u, second, v) if "yuy" in encoding else (u, first, v, second)
    chroma = np.array(
        [1.596 * (v - 128), -0.813 * (v - 128) - 0.391 * (u - 128), 2.018 * (u - 128)]
    )
    expected = [[1.164 * (y - 16) + chroma for y in (first, second)]]
    found = decode_color(raw(np.array(order, np.uint8).reshape(1, 2, 2), encoding))
    np.testing.assert_allclose(found, expected, atol=1)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_gives_back_a_flat_colour_raw_or_compressed(pattern):
    color = {"r": 200, "g": 90, "b": 20}
    mosaic = np.tile(np.array([color[c] for c in pattern], np.uint8).reshape(2, 2), (3, 3))
    encoding = f"bayer_{pattern}8"
    for message in (
        raw(mosaic, encoding),
        compressed(encoded(mosaic), f"{encoding}; png compressed "),
    ):
        assert (decode_color(message) == (200, 90, 20)).all()


@pytest.mark.parametrize("encoding", ["nv12", "NV12", "nv21"])
@pytest.mark.parametrize(
    ("padding", "stated"),
    [(0, {"height": 2}), (3, {"height": 2}), (0, {}), (0, {"height": 2, "step": 6})],
)
def test_nv12_however_a_driver_states_its_size(encoding, padding, stated):
    red, green = (91, 100, 199), (113, 97, 83)  # Y, U, V
    order = slice(1, 3) if encoding.lower() == "nv12" else slice(2, 0, -1)
    planes = np.uint8([[red[0]] * 2 + [green[0]] * 2] * 2 + [red[order] + green[order]])
    message = SimpleNamespace(**vars(raw(planes, encoding, padding)) | stated)
    row = [(200, 40, 30)] * 2 + [(40, 160, 50)] * 2
    np.testing.assert_allclose(decode_color(message), [row, row], atol=2)
    message.data = message.data[:-1]
    with pytest.raises(BadImage, match="but holds"):
        decode_color(message)


def test_the_realsense_sdks_zstd_frames():
    packed = zstandard.compress(struct.pack("<2H", 500, 1250))
    depth = metres_of(compressed(packed, "mono16; zstd; 2x1 step=4"))
    np.testing.assert_allclose(depth, [[0.5, 1.25]], rtol=1e-6)
    for size, cause in ("1x1 step=3", "needs 3 bytes"), ("90000x90000 step=270000", "too large"):
        with pytest.raises(BadImage, match=cause):
            decode_color(compressed(packed, f"rgb8; zstd; {size}"))


def test_8uc1_is_grey():
    np.testing.assert_array_equal(
        decode_color(raw(noise("8UC1"), "8UC1")), noise("8UC1").repeat(3, 2)
    )


@given(st.sampled_from(sorted(COLOR_LAYOUTS)), st.integers(0, 9), st.booleans())
def test_padding_and_byte_order_change_nothing(encoding, padding, big_endian):
    found = decode_color(raw(noise(encoding), encoding, padding, big_endian))
    assert found.dtype == np.uint8
    np.testing.assert_array_equal(found, decode_color(raw(noise(encoding), encoding)))


@pytest.mark.parametrize("padding", [0, 5])
def test_rgb8_is_not_copied(padding):
    message = raw(texture(0), "rgb8", padding)
    assert np.shares_memory(decode_color(message), np.frombuffer(message.data, np.uint8))


@pytest.mark.parametrize(
    "format", ["png", "", "rgb8; png compressed bgr8", "bgr8; png compressed bgr8"]
)
def test_compressed_frames_keep_their_colours(format):
    data = cv2.imencode(".png", texture(0)[..., ::-1])[1].tobytes()
    np.testing.assert_array_equal(decode_color(compressed(data, format)), texture(0))


def test_a_frame_compressed_as_rgb_is_swapped_back():
    message = compressed(cv2.imencode(".png", texture(0))[1].tobytes(), "rgb8; png compressed rgb8")
    np.testing.assert_array_equal(decode_color(message), texture(0))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": bytes(143)}, "needs 144 bytes, but holds 143"),
        ({"data": bytes(192)}, "needs 144 bytes, but holds 192"),
        ({"data": b""}, "holds 0"),
        ({"width": 0, "height": 0, "data": b""}, "is empty"),
        ({"step": 8}, "step is 8"),
        ({"encoding": "h264"}, "'h264' is not a known colour encoding"),
        ({"encoding": "8UC3"}, "'8UC3' is not a known colour encoding"),
        ({"encoding": "yuv422", "width": 7}, "odd width"),
    ],
)
def test_a_bad_raw_frame_names_its_fault(change, cause):
    with pytest.raises(BadImage, match=cause):
        decode_color(SimpleNamespace(**vars(raw(noise("rgb8"), "rgb8")) | change))


@given(
    st.sampled_from(sorted(COLOR_LAYOUTS)), st.integers(0, 4), st.integers(0, 4), st.integers(0, 33)
)
def test_any_shape_is_decoded_or_refused(encoding, width, height, step):
    shape = {"width": width, "height": height, "step": step, "data": bytes(height * step)}
    try:
        image = decode_color(SimpleNamespace(encoding=encoding, is_bigendian=0, **shape))
    except BadImage:
        return
    assert image.shape == (height, width, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_cut_compressed_frame_is_refused(kind, kept):
    data = encoded(texture(0), kind)
    with pytest.raises(BadImage):
        decode_color(compressed(data[: int(len(data) * kept)], kind.lower()))


def test_invalid_depth_is_nan():
    millimetres = metres_of(raw(np.array([[0, 1250]], np.uint16), "16UC1"))
    metres = metres_of(raw(np.array([[0, -1, np.nan, np.inf, -np.inf, 1.25]], "f4"), "32FC1", 3))
    assert millimetres.dtype == metres.dtype == np.float32
    np.testing.assert_allclose(millimetres, [[np.nan, 1.25]], rtol=1e-6)
    np.testing.assert_array_equal(metres, [[np.nan] * 5 + [1.25]])


@pytest.mark.parametrize(
    ("encoding", "metres"), [("16UC1", 1.25), ("32FC1", 10100 / (1250 + 1009))]
)
def test_compressed_depth(encoding, metres):
    data = struct.pack("<iff", 0, 10100, -1009) + encoded(np.array([[0, 1250]], np.uint16))
    message = compressed(data, f"{encoding}; compressedDepth png")
    np.testing.assert_allclose(metres_of(message), [[np.nan, metres]], rtol=1e-6)
    with pytest.raises(BadImage, match="is depth"):
        decode_color(message)


def test_colour_is_not_depth():
    with pytest.raises(BadImage, match="'rgb8' is not depth"):
        decode_depth(raw(texture(0), "rgb8"))
