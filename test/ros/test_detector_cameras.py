"""Three cameras 0.9 m apart, through one real node."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from support.oracle import true_picture, write_oracle_model
from support.ros_detector import (
    ERROR,
    OK,
    header,
    image_message,
    info_message,
    roots,
    running,
    tf_message,
)
from tf2_msgs.msg import TFMessage

from rumex_perception.imaging.headers import seconds_of
from rumex_training.synthesis.drive import (
    DRIVES,
    Drift,
    Pasture,
    Route,
    during,
    frames_of,
    pause,
    scattered,
    score,
    straight,
)
from rumex_training.synthesis.drive.scenarios import three_cameras

# The field is as wide as three passes, which is what the three cameras cover.
ROOTS = scattered(3, 4, seed=1) + np.array([0.7, -0.8])
DRIVE = three_cameras(
    replace(
        DRIVES["no depth"],
        route=Route([pause(0.5), straight(4.5)]),
        pasture=Pasture(ROOTS),
        drift=Drift.of(0.01),
    )
)
NAMES = [camera.name for camera in DRIVE.cameras]


class Cameras:
    """Publishes what the simulated cameras and the robot would."""

    def __init__(self, rig):
        self.rig, self.tf = rig, rig.publisher(TFMessage, "tf", 100)
        self.images = {name: rig.publisher(Image, f"{name}/image") for name in NAMES}
        self.infos = {name: rig.publisher(CameraInfo, f"{name}/camera_info") for name in NAMES}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        static = rig.publisher(TFMessage, "tf_static", latched)
        publishers = self.tf, static, *self.images.values(), *self.infos.values()
        rig.until(lambda: all(each.get_subscription_count() for each in publishers))
        mounts = [tf_message(0, "base_link", c.optical_frame, c.mount) for c in DRIVE.cameras]
        static.publish(TFMessage(transforms=[each.transforms[0] for each in mounts]))

    def send(self, frames):
        """The frames share a stamp."""
        for offset in -0.001, 0.001:
            self.tf.publish(
                tf_message(frames[0].stamp + offset, "odom", "base_link", frames[0].pose)
            )
        for frame in frames:
            camera, picture = frame.camera, true_picture(DRIVE, frame)
            self.infos[camera.name].publish(info_message(camera.info))
            self.images[camera.name].publish(
                image_message(frame.stamp, picture, frame=camera.optical_frame)
            )

    def park(self, *faults, without=None):
        """Keeps sending the drive's first frames, with new stamps."""
        frames = [f for f in frames_of(DRIVE, *faults)[:3] if f.camera.name != without]
        self.rig.each_beat = lambda stamp: self.send([replace(f, stamp=stamp) for f in frames])


@pytest.fixture(scope="module")
def cameras(ros, tmp_path_factory):
    model = write_oracle_model(tmp_path_factory.mktemp("cameras") / "model", DRIVE.camera.size)
    with running(model=model, cameras=",".join(NAMES)) as rig:
        own = (f"{name}/{topic}" for name in NAMES for topic in ("leaves", "ready", "markers"))
        rig.listen("plants", "ready", "markers", "left/overlay", *own)
        yield Cameras(rig)


def await_readiness(rig, **expected):
    for name, ready in expected.items():
        rig.next(f"{name}/ready", lambda message, ready=ready: message.data == ready)


def test_each_dock_of_a_field_is_listed_once(cameras):
    rig = cameras.rig
    cameras.park()
    await_readiness(rig, left=True, middle=True, right=True)
    rig.each_beat = None
    for name, value in {"patience": 10.0, "view_rate": 60.0, "ready_timeout": 60.0}.items():
        assert rig.set(name, value).successful
    rig.pause(0.3)
    del rig.heard["plants"][:]

    frames = frames_of(replace(DRIVE, start=next(rig.stamps)))
    for _, moment in itertools.groupby(frames, key=lambda frame: frame.stamp):
        cameras.send(sent := list(moment))
        # A camera's markers tell that it has finished with the frame.
        stamp = header(sent[0].stamp).stamp
        last = [rig.heard[f"{name}/markers"] for name in NAMES]
        rig.until(
            lambda s=stamp, last=last: all(m and m[-1].markers[0].header.stamp == s for m in last)
        )
    rig.pause(0.3)
    rig.stamps = itertools.count(frames[-1].stamp + 0.1, 0.1)
    assert rig.set("ready_timeout", 0.5).successful

    stamps = [seconds_of(plants.header) for plants in rig.heard["plants"]]
    assert stamps == pytest.approx([frame.stamp for frame in frames[::3]], abs=1e-6)
    result = score(DRIVE, zip(frames[::3], map(roots, rig.heard["plants"]), strict=True))
    assert (abs(abs(ROOTS[:, 1]) - 0.45) < 0.12).sum() >= 2, "some docks lie under two cameras"
    assert result.ids == [1] * len(ROOTS) and result.errors.max() < 0.07

    for camera in DRIVE.cameras:
        found = rig.heard[f"{camera.name}/leaves"]
        assert {leaves.header.frame_id for leaves in found} == {camera.optical_frame}
        assert any(leaves.detections for leaves in found)
    kinds = [
        {marker.ns for array in rig.heard[topic] for marker in array.markers}
        for topic in ("markers", "left/markers")
    ]
    assert kinds == [{"", "roots", "uncertainty", "ids"}, {"", "stems", "veins"}]
    assert rig.heard["left/overlay"][-1].header.frame_id == DRIVE.camera.optical_frame


@pytest.mark.parametrize("cause", ["The picture is dark", "No images on"])
def test_a_camera_that_fails_takes_only_its_own_strip_out(cameras, cause):
    rig = cameras.rig
    cameras.park()
    await_readiness(rig, left=True, middle=True, right=True)
    if cause == "No images on":
        cameras.park(without="left")
    else:
        cameras.park(during(0, np.inf, DRIVE.cameras[0], cover=0))
    rig.reports("left: camera", ERROR, cause)
    await_readiness(rig, left=False, middle=True, right=True)
    assert rig.next("ready").data and rig.next("plants")
    rig.reports("right: camera", OK)
    assert f"left: {cause}" in rig.launch.output


def test_the_node_is_not_ready_once_every_camera_has_failed(cameras):
    cameras.park()
    cameras.rig.next("ready", lambda ready: ready.data)
    cameras.park(during(0, np.inf, cover=0))
    cameras.rig.next("ready", lambda ready: not ready.data)
    await_readiness(cameras.rig, left=False, middle=False, right=False)
