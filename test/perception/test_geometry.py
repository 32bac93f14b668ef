from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.models import straight_leaf

from rumex_perception.errors import RumexError
from rumex_perception.imaging.messages import BadImage
from rumex_perception.imaging.region import Window
from rumex_perception.localization import CameraModel, Depth, Extrinsics, FrameGeometry
from rumex_perception.localization.deprojection import DepthSource, deproject
from rumex_perception.plants import find_plants
from rumex_perception.poses import pose_from, quaternion_from, transform_points
from rumex_training.synthesis.drive import BASE_HEIGHT, SimulatedCamera, SimulatedDrive

CAMERA = SimulatedCamera(tilt=20)
DRIVE = SimulatedDrive(cameras=[CAMERA])


def lens(**changes):
    return CameraModel.from_info(SimpleNamespace(**vars(CAMERA.info) | changes))


def view(depth=None, camera=CAMERA, base_height=BASE_HEIGHT, mount=None):
    """The fixed frame is the base frame."""
    extrinsics = Extrinsics(camera.mount if mount is None else mount, base_height)
    model = CameraModel.from_info(camera.info)
    return FrameGeometry(1.0, model, extrinsics, np.eye(4), Window(0, 0, *camera.size), depth)


def lift(frame, pixels):
    return deproject(np.array(pixels), frame.camera, frame.depth, frame.extrinsics)


def plant_at(pixel):
    (plant,) = find_plants(straight_leaf(angle=0, has_stem=False))
    shift = np.subtract(pixel, plant.root)
    return replace(plant, root=plant.root + shift, votes=plant.votes.transformed(np.eye(2), shift))


@given(st.floats(0, 1280), st.floats(0, 720), st.floats(0, 45))
def test_the_ground_plane_inverts_a_distorted_projection(x, y, tilt):
    camera = SimulatedCamera(tilt=tilt, size=(1280, 720))
    points, source = lift(view(camera=camera), [[x, y]])
    assert camera.project(points)[0] == pytest.approx((x, y), abs=0.1)
    assert transform_points(camera.mount, points)[0, 2] == pytest.approx(-BASE_HEIGHT)
    assert source.tolist() == [DepthSource.GROUND_PLANE]


def test_the_principal_point_is_half_a_pixel_further_in_our_coordinates():
    assert lens().rays(np.array([[162.5, 87.5]]))[0] == pytest.approx((0, 0, 1))


def test_a_binned_window_of_the_sensor_sees_along_the_same_rays():
    window = SimpleNamespace(x_offset=40, y_offset=20, width=200, height=100)
    binned = lens(binning_x=2, binning_y=2, roi=window)
    assert binned.size == (100, 50)
    assert binned.rays(np.array([[10, 5]])) == pytest.approx(lens().rays(np.array([[60, 30]])))


def coefficients(*limits):
    return st.tuples(*(st.floats(-limit, limit) for limit in limits)).map(list)


BROWN = coefficients(0.45, 0.5, 0.003, 0.003, 0.45)
CALIBRATIONS = st.one_of(
    st.tuples(st.just("plumb_bob"), BROWN | BROWN.map(lambda d: [*d, 0.0, 0.0, 0.0])),
    st.tuples(
        st.just("rational_polynomial"), coefficients(0.6, 0.3, 0.003, 0.003, 0.1, 0.6, 0.3, 0.1)
    ),
    st.tuples(st.just("equidistant"), coefficients(0.1, 0.05, 0.02, 0.01)),
)


@settings(max_examples=200)
@given(CALIBRATIONS, st.floats(0.35, 1.2))
def test_every_ray_projects_back_to_its_pixel(calibration, focal):
    model, d = calibration
    k = np.array([[320 * focal, 0, 162], [0, 321 * focal, 87], [0, 0, 1]])
    camera, still = lens(distortion_model=model, d=d, k=k.ravel()), np.zeros(3)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = np.indices((9, 7)).reshape(2, -1).T * (40.0, 30.0)
    rays = camera.rays(pixels)
    found = np.isfinite(rays).all(axis=1)
    back = project(rays[found, None], still, still, k, np.array(d))[0][:, 0]
    assert back + 0.5 == pytest.approx(pixels[found], abs=0.02)
    assert found[np.linalg.norm(pixels - k[:2, 2], axis=1) < 0.35 * k[0, 0]].all()


@pytest.mark.parametrize(
    ("model", "d", "focal"),
    [
        ("plumb_bob", [-0.35, 0.15, 0.001, -0.001, -0.02, 0, 0, 0], 200),
        ("plumb_bob", [], 200),
        ("rational_polynomial", [0.53, -2.6, 7e-4, -2e-4, 1.5, 0.41, -2.4, 1.43], 155),
        ("equidistant", [-0.01, 0.04, -0.04, 0.007], 150),
    ],
)
def test_a_strong_lens_has_a_ray_for_every_pixel(model, d, focal):
    camera = lens(distortion_model=model, d=d, k=[focal, 0, 160, 0, focal, 90, 0, 0, 1])
    assert np.isfinite(camera.rays(np.indices((33, 19)).reshape(2, -1).T * 10.0)).all()


@given(st.tuples(*[st.floats(-7, 7)] * 3))
def test_roll_pitch_and_yaw_turn_about_fixed_axes(angles):
    about_x, about_y, about_z = (cv2.Rodrigues(vector)[0] for vector in np.diag(angles))
    point = np.array([1.0, 2.0, 3.0])
    turned = transform_points(pose_from((4, 5, 6), quaternion_from(*angles)), point)
    np.testing.assert_allclose(turned - (4, 5, 6), about_z @ about_y @ about_x @ point, atol=1e-9)


@pytest.mark.parametrize("tilt", [0, 30, 65])
def test_the_footprint_runs_counter_clockwise_on_the_ground_even_with_sky_in_view(tilt):
    corners = view(camera=SimulatedCamera(tilt=tilt)).footprint
    assert corners[:, 2] == pytest.approx([-BASE_HEIGHT] * 4)
    assert cv2.contourArea(corners[:, :2].astype(np.float32), oriented=True) > 0.8


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"k": [0.0] * 9}, "no calibration"), ({"distortion_model": "ftheta"}, "ftheta")],
)
def test_a_calibration_that_cannot_be_used_is_refused(changes, cause):
    with pytest.raises(RumexError, match=cause):
        lens(**changes)


def test_depth_is_the_median_of_valid_neighbours_else_the_ground():
    values = np.zeros((180, 320), np.uint16)
    values[48:53, 98:101], values[50, 100] = 700, 3000  # an outlier on the pixel itself
    values[100, 200] = 500  # a lone return
    pixels = np.array([[100.5, 50.5], [200.5, 100.5], [-30.0, 50.0]])
    points, source = lift(view(Depth(values, unit=0.001)), pixels)
    assert source.tolist() == [1, 2, 2]
    assert points[0, 2] == pytest.approx(0.7)


def test_nothing_is_known_above_the_horizon_or_without_a_mount():
    for blind in view(camera=SimulatedCamera(tilt=90)), replace(view(), extrinsics=None):
        points, source = lift(blind, [[160.0, 10.0]])
        assert np.isnan(points).all() and source.tolist() == [DepthSource.NONE]


@pytest.mark.parametrize(
    ("encoding", "dtype", "value", "padding"),
    [
        ("16UC1", "<u2", 750, 0),
        ("16UC1", ">u2", 750, 0),
        ("16UC1", "<u2", 750, 3),
        ("32FC1", "<f4", 0.75, 0),
    ],
)
def test_depth_messages_give_metres(encoding, dtype, value, padding):
    stored = np.zeros((4, 6 + padding), dtype)
    stored[2, 1] = value
    layout = {"width": 6, "height": 4, "step": stored.strides[0], "is_bigendian": dtype[0] == ">"}
    message = SimpleNamespace(encoding=encoding, data=stored.tobytes(), **layout)
    metres = Depth.from_message(message).at(np.array([1, 2, 6]), np.array([2, 2, 2]))
    assert metres == pytest.approx([0.75, np.nan, np.nan], nan_ok=True)
    message.data = message.data[:-2]
    with pytest.raises(BadImage):
        Depth.from_message(message)


@pytest.mark.parametrize(("surface", "level"), [(-0.06, -0.06), (0.06, 0), (0.15, 0)])
def test_depth_lowers_the_ground_and_never_raises_it(surface, level):
    metres = CAMERA.ground_depth * (1 - surface / 0.9)
    metres[25:55, 235:265] -= 0.15  # the plant's own leaves
    seen = view(Depth(metres)).observe([plant_at((250, 40))])
    assert seen.height == pytest.approx([level - BASE_HEIGHT], abs=1e-3)
    in_camera = transform_points(np.linalg.inv(CAMERA.mount), np.c_[seen.votes.place, seen.height])
    assert CAMERA.project(in_camera)[0] == pytest.approx((250, 40), abs=0.1)


def test_a_vote_in_pixels_becomes_one_in_metres():
    plant, metres_a_pixel = plant_at((162.5, 87.5)), 0.9 / 227.2
    votes = view(camera=SimulatedCamera()).observe([plant]).votes
    assert votes.length == pytest.approx(plant.votes.length * metres_a_pixel, rel=0.01)
    variances = plant.votes.covariance[0].diagonal() * metres_a_pixel**2
    # The picture's x is the robot's -y.
    assert votes.covariance[0].diagonal() == pytest.approx(variances[::-1], rel=0.02)


def test_a_wrong_height_or_tilt_shows_as_an_offset_of_the_ground():
    depth = Depth(DRIVE.depth_image(2.5), unit=0.001)
    assert abs(view(depth).ground.worst_level()) < 0.01
    assert view(depth, base_height=0).ground.worst_level() == pytest.approx(-0.132, abs=0.01)
    rolled = CAMERA.mount @ pose_from((0, 0, 0), quaternion_from(0, np.radians(15), 0))
    assert abs(view(depth, mount=rolled).ground.worst_level()) > 0.08
    assert view(Depth(np.zeros((180, 320)))).ground.worst_level() is None


@pytest.mark.parametrize("invalid", [np.uint16(0), *np.float32([0, -1, np.nan, np.inf])])
def test_depth_around_a_pixel_is_the_median_of_its_valid_neighbours(invalid):
    rng = np.random.default_rng(0)
    values, lost = rng.integers(1, 900, (9, 12)).astype(invalid.dtype), rng.random((9, 12)) < 0.5
    values[lost] = invalid
    pixels, expected = np.indices((20, 17)).reshape(2, -1).T - 4, []
    for x, y in pixels:
        near = np.s_[max(y - 2, 0) : max(y + 3, 0), max(x - 2, 0) : max(x + 3, 0)]
        valid = np.sort(values[near][~lost[near]])
        expected.append(valid[len(valid) // 2] / 1000 if len(valid) >= 3 else np.nan)
    np.testing.assert_allclose(Depth(values, 0.001).around(pixels + 0.5), expected, rtol=1e-6)


def test_a_pixels_ray_does_not_depend_on_the_others_that_are_asked_for():
    camera = CameraModel.from_info(SimulatedCamera(size=(1280, 720)).info)
    pixels = np.random.default_rng(0).random((200, 2)) * camera.size
    with_a_far_one = camera.rays(np.vstack([pixels, (-900, 0)]))
    np.testing.assert_allclose(camera.rays(pixels), with_a_far_one[:-1], atol=1e-6)
