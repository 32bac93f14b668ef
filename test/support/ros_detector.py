"""A robot around the real detector: it launches the node, feeds it and hears what it publishes."""

import array
import itertools
import os
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Bool, Header
from support.ros_launch import DEADLINE, Launch
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from rumex_training.synthesis.drive import START, frames_of

OPTICAL = "camera_optical"
OK, WARN, ERROR = b"\0", b"\1", b"\2"
OUTPUTS = {
    "leaves": Detection2DArray,
    "keypoints": PointCloud2,
    "plants": Detection3DArray,
    "ready": Bool,
    "markers": MarkerArray,
    "overlay": Image,
    "overlay/compressed": CompressedImage,
}
_numbers = itertools.count()


def header(seconds, frame=OPTICAL):
    return Header(stamp=Time(nanoseconds=round(seconds * 1e9)).to_msg(), frame_id=frame)


def image_message(seconds, pixels, encoding="rgb8", frame=OPTICAL):
    height, width = pixels.shape[:2]
    return Image(
        header=header(seconds, frame),
        height=height,
        width=width,
        encoding=encoding,
        step=pixels.nbytes // height,
        data=array.array("B", pixels.tobytes()),
    )


def compressed_message(seconds, pixels):
    """As image_transport sends colour, or depth in millimetres."""
    if pixels.ndim == 2:
        kind, data = (
            "16UC1; compressedDepth png",
            bytes(12) + cv2.imencode(".png", pixels)[1].tobytes(),
        )
    else:
        kind, data = (
            "rgb8; jpeg compressed bgr8",
            cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(),
        )
    return CompressedImage(header=header(seconds), format=kind, data=array.array("B", data))


def info_message(info):
    fields = ("width", "height", "k", "d", "distortion_model")
    return CameraInfo(header=header(0), **{name: getattr(info, name) for name in fields})


def tf_message(seconds, parent, child, matrix):
    message = TransformStamped(header=header(seconds, parent), child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = matrix[:3, 3].tolist()
    vector = cv2.Rodrigues(matrix[:3, :3].copy())[0].ravel()
    angle = np.linalg.norm(vector)
    turn.x, turn.y, turn.z = (vector * np.sinc(angle / 2 / np.pi) / 2).tolist()
    turn.w = float(np.cos(angle / 2))
    return TFMessage(transforms=[message])


def table(cloud):
    """A keypoint cloud as a structured array, a row a leaf."""
    fields = {field.name: ("<f4", field.offset) for field in cloud.fields}
    return np.frombuffer(cloud.data, np.dtype(fields)).reshape(-1, 8)


def roots(message):
    """{id: (position, covariance)}"""
    poses = {plant.id: plant.results[0].pose for plant in message.detections}
    return {
        name: (
            np.array([p.pose.position.x, p.pose.position.y, p.pose.position.z]),
            p.covariance.reshape(6, 6)[:3, :3],
        )
        for name, p in poses.items()
    }


class Rig:
    def __init__(self, launch, namespace):
        self.launch, self.namespace = launch, namespace
        self.node = rclpy.create_node("rig", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.heard = defaultdict(list)
        self.status = {}
        self.each_beat = None  # called with a new stamp ten times a second while the rig waits
        self.stamps = itertools.count(START, 0.1)
        self.node.create_timer(0.1, lambda: self.each_beat and self.each_beat(next(self.stamps)))
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def publisher(self, kind, topic, qos=10):
        return self.node.create_publisher(kind, topic, qos)

    def connect_camera(self, kind=Image):
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.image, self.depth = self.publisher(kind, "image"), self.publisher(kind, "depth")
        self.info = self.publisher(CameraInfo, "camera_info")
        self.clock = self.publisher(Clock, "/clock")
        self.tf = self.publisher(TFMessage, "tf", 100)
        self.tf_static = self.publisher(TFMessage, "tf_static", latched)
        publishers = self.image, self.depth, self.info, self.tf, self.tf_static
        self.until(lambda: all(each.get_subscription_count() for each in publishers))

    def message(self, seconds, pixels):
        """Colour or depth, of the type that the camera was connected with."""
        if self.image.msg_type is CompressedImage:
            return compressed_message(seconds, pixels)
        return image_message(seconds, pixels, "16UC1" if pixels.ndim == 2 else "rgb8")

    def listen(self, *topics):
        """A camera's topic, such as left/leaves, has the type of its last part."""
        return [
            self.node.create_subscription(
                OUTPUTS.get(topic) or OUTPUTS[topic.partition("/")[2]],
                f"rumex_detector/{topic}",
                self.heard[topic].append,
                100,
            )
            for topic in topics
        ]

    def until(self, condition):
        deadline = time.monotonic() + DEADLINE
        while True:
            ended = self.launch.process.poll() is not None
            if result := condition():
                return result
            assert not ended, self.launch.output
            assert time.monotonic() < deadline, f"timed out\n{self.status}\n{self.launch.output}"
            self.executor.spin_once(0.02)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def settle(self):
        """Handles what has arrived."""
        for _ in range(8):
            self.executor.spin_once(0)

    def next(self, topic, condition=lambda message: True):
        """The first message from now on that meets `condition`."""
        heard = self.heard[topic]
        start = len(heard)
        return self.until(lambda: next(filter(condition, heard[start:]), None))

    def reports(self, area, level, text=""):
        self.status.pop(area, None)
        status = self.status.get
        self.until(lambda: (s := status(area)) and s.level == level and text in s.message)
        return self.values(area)

    def values(self, area):
        pairs = self.status[area].values if area in self.status else []
        return {pair.key: pair.value for pair in pairs}

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, f"rumex_detector/{service}")
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**request))
        self.until(answer.done)
        self.node.destroy_client(client)
        return answer.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def _on_diagnostics(self, report):
        for status in report.status:
            if status.hardware_id == f"/{self.namespace}/rumex_detector":
                self.status[status.name.removeprefix("rumex_detector: ")] = status


def use_dds_profile(folder):
    """The shipped profile, held to loopback, for large frames. Call it before rclpy.init."""
    udp = "<type>UDPv4</type>"
    profile = (Path(__file__).parents[2] / "config" / "fastdds.xml").read_text()
    assert udp in profile
    loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
    (folder / "fastdds.xml").write_text(profile.replace(udp, udp + loopback))
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(folder / "fastdds.xml")


@contextmanager
def running(file="detector.launch.py", **arguments):
    namespace = f"robot_{next(_numbers)}"
    with Launch(file, namespace=namespace, **arguments) as launch:
        rig = Rig(launch, namespace)
        try:
            yield rig
        finally:
            rig.executor.shutdown()
            rig.node.destroy_node()


def play_drive(rig, drive, picture, depth, frames=None, after_each=lambda frame: None):
    """Sends each frame once the last is answered, and returns the reports that can be scored.

    `picture` and `depth` are functions of the frame. Time starts over with each drive, as when a
    bag loops. The rig must listen to the plants and the markers, one of which answers a frame.
    """
    rig.tf_static.publish(tf_message(0, "base_link", OPTICAL, drive.camera.mount))

    def send(frame, image):
        true_stamp = drive.start + frame.time + drive.stamp_error
        rig.clock.publish(Clock(clock=header(true_stamp).stamp))
        for offset in -0.001, 0.001:  # odometry is not in step with the camera
            rig.tf.publish(tf_message(true_stamp + offset, "odom", "base_link", frame.pose))
        rig.info.publish(info_message(drive.camera.info))
        if drive.camera.depth:
            rig.depth.publish(rig.message(frame.stamp, frame.depth(depth(frame))))
        rig.image.publish(rig.message(frame.stamp, image))

    def last_answers():
        marked = [array.markers[0] for array in rig.heard["markers"][-1:]]
        return [message.header.stamp for message in marked + rig.heard["plants"][-1:]]

    frames = frames or frames_of(drive)
    # The robot stands still until calibration and TF have got through.
    assert rig.set("patience", 0.5).successful and rig.set("view_rate", 60).successful
    first, image = frames[0], picture(frames[0])
    del rig.heard["plants"][:]
    for early in np.arange(-DEADLINE, 0, 0.1):
        send(replace(first, time=first.time + early, stamp=first.stamp + early), image)
        rig.pause(0.1)
        if any(plants.header.stamp.sec < int(first.stamp) - 1 for plants in rig.heard["plants"]):
            break
    for early in -0.2, -0.1:  # the first frame after a pause is dropped
        send(replace(first, time=first.time + early, stamp=first.stamp + early), image)
        rig.pause(0.3)
    assert rig.set("patience", 10.0).successful  # a busy machine may be slow with depth and TF

    for frame in frames:
        send(frame, picture(frame))
        stamp = header(frame.stamp).stamp
        rig.until(lambda stamp=stamp: stamp in last_answers())
        after_each(frame)
    rig.pause(0.3)
    heard = {(m.header.stamp.sec, m.header.stamp.nanosec): m for m in rig.heard["plants"]}
    keys = (divmod(round(frame.stamp * 1e9), 10**9) for frame in frames)
    return [(f, roots(heard[key])) for f, key in zip(frames, keys, strict=True) if key in heard]
