"""One running node meets each fault in turn: it must survive, say so, and recover."""

import array

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Bool
from support.models import straight_leaf, write_fixed_model
from support.ros_detector import (
    ERROR,
    OK,
    OPTICAL,
    WARN,
    header,
    image_message,
    info_message,
    roots,
    running,
    table,
    tf_message,
)

from rumex_training.synthesis.drive import SimulatedDrive

DRIVE = SimulatedDrive().with_cameras(size=(128, 128))
GRASS = DRIVE.picture(0)
GROUND = DRIVE.depth_image(0, leaves=False)


@pytest.fixture(scope="module")
def started(ros, tmp_path_factory):
    model = write_fixed_model(tmp_path_factory.mktemp("model"), straight_leaf((40, 32)))
    with running(model=model) as rig:
        rig.listen("leaves", "keypoints", "plants", "ready")
        rig.connect_camera()
        rig.tf_static.publish(tf_message(0, "base_link", OPTICAL, DRIVE.camera.mount))
        yield rig


@pytest.fixture
def rig(started):
    stream(started)
    started.next("plants")
    return started


def stream(rig, **changes):
    """Keeps a healthy robot's topics going, but for those given as functions of the stamp."""
    senders = {
        "tf": lambda t: rig.tf.publish(tf_message(t, "odom", "base_link", DRIVE.pose(0))),
        "info": lambda t: rig.info.publish(info_message(DRIVE.camera.info)),
        "depth": lambda t: rig.depth.publish(image_message(t, GROUND, "16UC1")),
        "image": lambda t: rig.image.publish(image_message(t, GRASS)),
    } | changes
    rig.each_beat = lambda stamp: [send(stamp) for send in senders.values() if send]


def sources(*wanted):
    return lambda cloud: set(table(cloud)["depth_source"].ravel()) == set(wanted)


def is_true(ready):
    return ready.data


def is_false(ready):
    return not ready.data


def test_a_covered_lens_ends_readiness_and_keeps_the_plants(rig):
    known = roots(rig.next("plants", lambda plants: plants.detections)).keys()
    rig.next("ready", is_true)
    assert rig.set("ready_timeout", 60).successful  # so that only the fault can end it
    rig.next("plants")
    stream(rig, image=lambda t: rig.image.publish(image_message(t, GRASS // 100)))
    rig.next("ready", is_false)
    rig.reports("camera", ERROR, "The picture is dark")
    count = len(rig.heard["plants"])
    for _ in range(5):
        rig.next("leaves")
    assert len(rig.heard["plants"]) == count and not rig.next("ready").data
    assert rig.set("ready_timeout", 0.5).successful
    stream(rig)
    assert roots(rig.next("plants")).keys() == known
    rig.next("ready", is_true)


@pytest.mark.parametrize(
    ("kind", "topic", "area", "cause"),
    [
        (Image, "image", "camera", "image has 2 publishers"),
        (Bool, "rumex_detector/ready", "location", "its own `name`"),
    ],
)
def test_a_second_camera_or_detector_is_a_fault(rig, kind, topic, area, cause):
    second = rig.publisher(kind, topic)
    rig.reports(area, ERROR, cause)
    rig.pause(0.3)
    count = len(rig.heard["plants"])
    for _ in range(5):
        rig.next("leaves")
    assert len(rig.heard["plants"]) == count and not rig.next("ready").data
    rig.node.destroy_publisher(second)
    rig.next("ready", is_true)


def test_diagnostics_also_go_where_clearpaths_aggregator_listens(rig):
    heard = []
    rig.node.create_subscription(DiagnosticArray, "diagnostics", heard.append, 1)
    assert rig.until(lambda: heard)[0].status[0].name == "rumex_detector: camera"


def test_a_camera_that_stops_and_returns(rig):
    elsewhere = rig.publisher(Image, "other_camera")
    stream(rig, image=None)
    rig.reports("camera", ERROR, f"No images on /{rig.namespace}/image")
    assert elsewhere.topic_name in rig.status["camera"].message
    assert not rig.next("ready").data
    assert "No images on" in rig.launch.output
    stream(rig)
    rig.next("leaves")
    assert float(rig.reports("camera", OK)["input rate (Hz)"]) > 0


def test_a_camera_that_changes_its_qos_and_then_its_type(rig):
    def replace_camera(kind, qos, message):
        rig.node.destroy_publisher(rig.image)
        rig.image = rig.publisher(kind, "image", qos)
        stream(rig, image=lambda t: rig.image.publish(message(t)))

    def came_from(frame):
        return lambda leaves: leaves.header.frame_id == frame and leaves.detections

    replace_camera(Image, qos_profile_sensor_data, lambda t: image_message(t, GRASS, frame="lossy"))
    rig.next("leaves", came_from("lossy"))
    jpeg = array.array("B", cv2.imencode(".jpg", GRASS)[1].tobytes())
    replace_camera(
        CompressedImage,
        10,
        lambda t: CompressedImage(header=header(t, "small"), format="jpeg", data=jpeg),
    )
    rig.next("leaves", came_from("small"))
    replace_camera(Image, 10, lambda t: image_message(t, GRASS))
    rig.next("leaves", came_from(OPTICAL))
    assert "best_effort" in rig.launch.output


def test_a_change_of_resolution(rig):
    large = DRIVE.with_cameras(size=(256, 256))
    image = large.picture(0)
    changes = {"image": lambda t: rig.image.publish(image_message(t, image))}
    stream(rig, **changes)
    rig.next("leaves", lambda leaves: leaves.detections[0].bbox.center.position.x == 160)
    rig.reports("location", WARN, "camera_info is for 128x128 and the image is 256x256")
    assert np.isnan(table(rig.next("keypoints", sources(0)))["z"]).all()

    stream(rig, **changes, info=lambda t: rig.info.publish(info_message(large.camera.info)))
    rig.reports("location", WARN, "not aligned")
    assert table(rig.next("keypoints", sources(2)))["z"] == pytest.approx(0.9)
    rig.next("plants")


def test_bad_frames_are_skipped_and_counted(rig):
    for damage, cause in [
        ({"data": array.array("B", bytes(1000))}, "holds 1000"),
        ({"data": array.array("B"), "width": 0, "height": 0}, "empty"),
        ({"encoding": "h264"}, "h264"),
    ]:

        def send(stamp, damage=damage):
            message = image_message(stamp, GRASS, frame="bad")
            for name, value in damage.items():
                setattr(message, name, value)
            rig.image.publish(message)

        stream(rig, image=send)
        values = rig.reports("camera", WARN, cause)
    assert int(values["bad frames"]) >= 3
    stream(rig)
    rig.next("leaves")
    assert all(leaves.header.frame_id != "bad" for leaves in rig.heard["leaves"])
    rig.reports("camera", OK)


def test_without_tf_plants_are_silent_and_the_rest_goes_on(rig):
    stream(rig, tf=None)
    rig.reports("location", WARN, f"/{rig.namespace}/tf doesn't lead from 'base_link' to 'odom'")
    rig.next("ready", is_false)
    count = len(rig.heard["plants"])
    for _ in range(5):
        rig.next("leaves"), rig.next("keypoints")
    assert len(rig.heard["plants"]) == count
    stream(rig)
    rig.next("plants", lambda plants: plants.detections)


def test_late_depth_holds_up_no_2d_output(rig):
    """The depth image is sent only after the keypoints of its own frame have been heard."""
    assert rig.set("patience", 10.0).successful
    rig.each_beat = None
    stamp = next(rig.stamps)
    rig.pause(0.3)
    rig.depth.publish(image_message(stamp - 0.05, GROUND, "16UC1"))
    rig.tf.publish(tf_message(stamp, "odom", "base_link", DRIVE.pose(0)))
    rig.image.publish(image_message(stamp, GRASS))

    def own(message):
        return message.header.stamp == header(stamp).stamp

    assert sources(2)(rig.next("keypoints", own))
    rig.depth.publish(image_message(stamp, GROUND, "16UC1"))
    rig.until(lambda: any(map(own, rig.heard["plants"])))
    assert rig.set("patience", 0.25).successful

    stream(rig, depth=lambda t: rig.depth.publish(image_message(t - 2, GROUND, "16UC1")))
    rig.reports("location", WARN, "Depth is late")
    rig.next("plants")
    stream(rig)
    rig.next("keypoints", sources(1))


def test_blinded_depth_falls_back_on_the_ground_plane(rig):
    blind = np.full(GROUND.shape, np.nan, np.float32)
    stream(rig, depth=lambda t: rig.depth.publish(image_message(t, blind, "32FC1")))
    rig.until(lambda: rig.values("location").get("ground from") == "ground plane")
    assert table(rig.next("keypoints", sources(2)))["z"] == pytest.approx(0.9)


def test_depth_that_disagrees_with_the_mount(rig):
    assert rig.set("base_height", 0).successful  # as if base_link were on the ground
    rig.reports("location", WARN, "m lower")
    assert rig.set("base_height", 0.132).successful
    assert rig.reports("location", OK)["ground from"] == "depth"


def test_sigint_ends_it_cleanly(rig):
    rig.each_beat = None
    assert rig.launch.stop() == 0
    assert "process has finished cleanly" in rig.launch.output
    assert "Traceback" not in rig.launch.output
