"""The camera code that needs no ROS, on the real SDK: its software device and its recordings."""

import time
from contextlib import closing

import cv2
import numpy as np
import pyrealsense2 as rs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import realsense
from support.realsense import SoftwareCamera, write_recording

from rumex_perception.camera.capture import to_millimetres
from rumex_perception.camera.discovery import (
    SDK_VERSION,
    available_devices,
    no_camera_message,
    serial_of,
)
from rumex_perception.camera.realsense import Camera
from rumex_perception.camera.settings import CameraSettings
from rumex_perception.errors import RumexError

SMALL = {"width": 320, "height": 240}
DISTORTION = (0.15, -0.5, 0.002, -0.001, 0.45)  # about an L515's


def next_capture(camera, feed=lambda: None):
    deadline = time.monotonic() + 60
    while (capture := camera.read()) is None:
        assert time.monotonic() < deadline
        feed()
    return capture


def playing(path):
    return closing(Camera(CameraSettings(recording=str(path)), timeout=60))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("recording"))


@pytest.fixture
def device():
    return SoftwareCamera()


def live(device, timeout=60, **settings):
    return closing(Camera(CameraSettings(**SMALL | settings), lambda: [device.device], timeout))


def test_depth_is_in_millimetres_and_aligned_to_colour(recording):
    with playing(recording) as camera:
        capture = next_capture(camera)
        depth = capture.aligned_depth()
    assert capture.encoding == "rgb8"
    np.testing.assert_array_equal(capture.color, realsense.scene()[0])
    assert depth.dtype == np.uint16
    assert depth.shape == capture.color.shape[:2]
    assert set(np.unique(depth)) == {0, 800, 1000}

    # The box's edges, projected by hand; the offset between the lenses moves them 5.7 px down.
    rows, columns = np.nonzero(depth == 800)
    x = (np.array([89.5, 129.5]) - 80) / 120
    y = (np.array([29.5, 59.5]) - 60) / 120 + 0.015 / 0.8
    np.testing.assert_allclose([columns.min(), columns.max()], 300 * x + 163, atol=1)
    np.testing.assert_allclose([rows.min(), rows.max()], 302 * y + 118, atol=1)


def test_calibration_projects_as_the_sdk_does(tmp_path):
    with playing(write_recording(tmp_path, frames=5, distortion=DISTORTION)) as camera:
        capture = next_capture(camera)
    lens = capture.frames.get_color_frame().profile.as_video_stream_profile().intrinsics
    found, point, still = capture.calibration, [0.4, -0.3, 1.0], np.zeros(3)
    pixel, _ = cv2.projectPoints(
        np.array([point]), still, still, found.matrix, np.array(found.distortion)
    )
    assert (found.width, found.height, found.distortion_model) == (320, 240, "plumb_bob")
    np.testing.assert_allclose(found.distortion, DISTORTION, rtol=1e-5)
    np.testing.assert_allclose(pixel.ravel(), rs.rs2_project_point_to_pixel(lens, point), atol=0.01)


def test_a_recording_loops_and_needs_no_depth(tmp_path):
    with playing(write_recording(tmp_path, frames=4, with_depth=False)) as camera:
        for _ in range(10):
            assert next_capture(camera).aligned_depth() is None


def test_a_real_d435_recording_keeps_its_own_depth_unit(shared):
    with playing(shared / "data/bags/realsense_sdk/single_depth_color_640x480.bag") as camera:
        capture = next_capture(camera)
        depth = capture.aligned_depth()
    counts = np.asarray(capture.frames.get_depth_frame().get_data())
    assert depth.shape == (480, 640)
    assert set(np.unique(depth)) <= set(np.unique(counts))
    assert np.count_nonzero(depth) > depth.size / 4


@pytest.mark.parametrize("content", [None, b"", b"#ROSBAG V2.0\n" + bytes(100)])
def test_a_missing_or_damaged_recording_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "cut.bag").write_bytes(content)
    with playing(tmp_path / "cut.bag") as camera, pytest.raises(RumexError, match=r"cut\.bag"):
        camera.read()


@given(st.integers(0, 65535), st.sampled_from([0.0001, 0.00025, 0.001, 0.004]))
def test_millimetres_round_and_never_wrap(count, unit):
    found = to_millimetres(np.full((6, 6), count, np.uint16), unit)
    assert np.abs(found - min(count * unit * 1000, 65535.0)).max() <= 0.501


def test_only_a_new_sdk_is_blamed_for_a_missing_l515():
    assert "2.55.1 cannot see an L515, which needs 2.54.2" in no_camera_message("2.55.1")
    assert "L515" not in no_camera_message("2.54.2")
    assert "L515" not in no_camera_message("2.9.0")


def test_a_camera_that_is_unplugged_and_returns_gets_its_controls_again():
    plugged = []
    settings = CameraSettings(**SMALL, exposure_ms=2.5, white_balance=5004)
    with closing(Camera(settings, lambda: [d.device for d in plugged], timeout=3)) as camera:
        for _ in range(2):
            with pytest.raises(RumexError) as error:
                camera.read()
            assert str(error.value) == no_camera_message(SDK_VERSION)

            plugged.append(SoftwareCamera())
            assert next_capture(camera, plugged[0].send).color.shape == (240, 320, 3)
            values = [plugged[0].color_sensor.get_option(option) for option in realsense.CONTROLS]
            assert values == [0, 25, 0, 5000]

            unplugged = plugged.pop()
            with pytest.raises(RumexError, match="sent nothing"):
                while True:
                    next_capture(camera)
            assert not unplugged.color_sensor.get_active_streams()


class DeviceList(list):
    """Acts as the RSUSB backend's list. None stands for a busy camera, which the SDK can't fake."""

    def __getitem__(self, index):
        if (device := super().__getitem__(index)) is None:
            raise RuntimeError("failed to set power state")
        return device


def test_a_camera_that_another_process_is_using_does_not_hide_ours(device):
    listed = DeviceList([None, device.device])
    settings = CameraSettings(**SMALL, serial=realsense.SERIAL)
    with closing(Camera(settings, lambda: available_devices(listed), timeout=60)) as camera:
        assert next_capture(camera, device.send).color.shape == (240, 320, 3)
        camera.close()
        listed[1] = None
        with pytest.raises(RumexError, match=r"power state.*no other program has it"):
            camera.read()


def test_the_sdks_own_device_list_is_read(device):
    context = rs.context()
    device.device.add_to(context)
    found = available_devices(context.query_devices())
    assert realsense.SERIAL in map(serial_of, found)


def test_depth_is_streamed_only_if_asked_for(device):
    with live(device) as camera:
        depths = (next_capture(camera, device.send).aligned_depth() for _ in range(30))
        assert next(depth for depth in depths if depth is not None).shape == (240, 320)
    with live(device, depth=False) as camera:
        camera.read()
        assert [len(sensor.get_active_streams()) for sensor, *_ in device.streams] == [1, 0]


def test_depth_is_paired_with_colour_though_each_sensor_has_its_own_clock_switch(device):
    with live(device) as camera:
        depths = [next_capture(camera, device.send).aligned_depth() for _ in range(10)]
    assert all(sensor.get_option(rs.option.global_time_enabled) for sensor, *_ in device.streams)
    assert sum(depth is not None for depth in depths) >= 5


def test_colour_flows_while_depth_is_silent(device):
    del device.streams[1]
    with live(device) as camera:
        assert next_capture(camera, device.send).aligned_depth() is None


def test_controls_change_live_and_a_bad_value_changes_nothing(device):
    with live(device, exposure_ms=2) as camera:
        camera.read()
        with pytest.raises(RumexError, match="2800 to 6500"):
            camera.adjust(CameraSettings(**SMALL, white_balance=9000))
        assert device.color_sensor.get_option(rs.option.enable_auto_exposure) == 0
        assert camera.settings.exposure_ms == 2
        camera.adjust(CameraSettings(**SMALL))
        assert device.color_sensor.get_option(rs.option.enable_auto_exposure) == 1


@pytest.mark.parametrize(
    ("settings", "remedy"), [({"serial": "123"}, realsense.SERIAL), ({"fps": 60}, "320x240 at 30")]
)
def test_a_wrong_serial_or_mode_lists_what_there_is(device, settings, remedy):
    with live(device, **settings) as camera, pytest.raises(RumexError, match=remedy):
        camera.read()


@pytest.mark.parametrize(
    ("clock", "delay", "age"),
    [("global_time", 0.04, 0.04), ("global_time", 3600, 0), ("hardware_clock", 0.04, 0)],
)
def test_age_counts_only_on_the_hosts_clock(device, monkeypatch, clock, delay, age):
    device.clock = getattr(rs.timestamp_domain, clock)
    with live(device) as camera:
        capture = next_capture(camera, device.send)
    taken = capture.frames.get_color_frame().timestamp / 1000
    monkeypatch.setattr(time, "time", lambda: taken + delay)
    assert capture.age() == pytest.approx(age)
