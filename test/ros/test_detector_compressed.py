"""A JPEG that is decoded at a quarter of its size, and depth that is decoded only when needed."""

import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage
from support.models import straight_leaf, write_fixed_model
from support.ros_detector import (
    OK,
    OPTICAL,
    WARN,
    compressed_message,
    info_message,
    roots,
    running,
    tf_message,
)

from rumex_perception.detector import Detector
from rumex_perception.imaging.messages import decode_color
from rumex_perception.imaging.resampling import rescale
from rumex_training.synthesis.drive import SimulatedDrive

DRIVE = SimulatedDrive().with_cameras(size=(256, 256))
GRASS = DRIVE.picture(0)
GROUND = DRIVE.depth_image(0, leaves=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_fixed_model(tmp_path_factory.mktemp("model"), straight_leaf((40, 32)))


@pytest.fixture(scope="module")
def rig(ros, model):
    assert Detector.open(model).reduction(DRIVE.camera.size) == 4
    with running(model=model) as rig:
        rig.listen("leaves", "plants")  # keypoints would have every depth image decoded
        rig.connect_camera(CompressedImage)
        rig.tf_static.publish(tf_message(0, "base_link", OPTICAL, DRIVE.camera.mount))
        yield rig


def stream(rig, spoil=lambda data: data):
    def send(stamp):
        depth = compressed_message(stamp, GROUND)
        depth.data = spoil(depth.data)
        rig.info.publish(info_message(DRIVE.camera.info))
        rig.tf.publish(tf_message(stamp, "odom", "base_link", DRIVE.pose(0)))
        rig.depth.publish(depth)
        rig.image.publish(compressed_message(stamp, GRASS))

    rig.each_beat = send


def test_leaves_and_roots_are_those_of_the_whole_picture(rig, model):
    stream(rig)
    expected = Detector.open(model).process(GRASS)
    (leaf,) = rig.next("leaves").detections
    box, center = leaf.bbox, leaf.bbox.center.position
    assert [center.x, center.y] == pytest.approx(expected.leaves.center[0])
    assert [box.size_x, box.size_y] == pytest.approx(expected.leaves.sides[0])

    ((root, _),) = roots(rig.next("plants", lambda plants: plants.detections)).values()
    optical = np.linalg.inv(DRIVE.pose(0) @ DRIVE.camera.mount) @ [*root, 1]
    assert DRIVE.camera.project(optical[None, :3])[0] == pytest.approx(
        expected.plants[0].root, abs=0.5
    )
    rig.until(lambda: rig.values("location").get("ground from") == "depth")


@pytest.mark.parametrize("width", [64, 256])
def test_the_overlay_is_as_sharp_as_its_width_allows(rig, width):
    stream(rig)
    assert rig.set("overlay_width", width).successful
    (subscription,) = rig.listen("overlay")
    overlay = decode_color(rig.next("overlay", lambda overlay: overlay.width == width))
    rig.node.destroy_subscription(subscription)
    sent = rescale(decode_color(compressed_message(0, GRASS)), width / 256)
    assert np.median(np.abs(overlay.astype(int) - sent)) <= (0 if width == 256 else 3)


def test_a_cut_depth_image_is_reported(rig):
    stream(rig, spoil=lambda data: data[: len(data) // 2])
    rig.reports("location", WARN, "can't be read")
    rig.until(lambda: rig.values("location")["ground from"] == "ground plane")
    rig.next("plants", lambda plants: plants.detections)
    stream(rig)
    assert rig.reports("location", OK)["ground from"] == "depth"
