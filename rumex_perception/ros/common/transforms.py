"""TF, read at an image's stamp and never at "latest", which would smear a moving robot's points."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from tf2_py import BufferCore, TransformException

from rumex_perception.errors import RumexError
from rumex_perception.poses import Pose, pose_of

_BACKLOG = 100  # messages, as in tf2_ros's listener, which can't be given a callback group


class NoTransform(RumexError):
    pass


class Transforms:
    def __init__(self, node: Node, group: CallbackGroup) -> None:
        self._buffer = buffer = BufferCore()
        self._topic = node.resolve_topic_name("/tf")
        latched = QoSProfile(depth=_BACKLOG, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, qos, store in (
            ("/tf", QoSProfile(depth=_BACKLOG), buffer.set_transform),
            ("/tf_static", latched, buffer.set_transform_static),
        ):
            node.create_subscription(TFMessage, topic, _storing(store), qos, callback_group=group)

    def at(self, header: Header, target: str, source: str) -> Pose:
        """The pose that takes points from `source` to `target`."""
        # To TF a stamp of zero means "latest".
        stamp = Time.from_msg(header.stamp) if _is_stamped(header) else Time(nanoseconds=1)
        try:
            found = self._buffer.lookup_transform_core(target, source.lstrip("/"), stamp).transform
        except TransformException as error:
            raise NoTransform(
                f"{self._topic} doesn't lead from '{source}' to '{target}' at the image's stamp, "
                f"so plants can't be located. Check the mount, odometry and the clocks. ({error})"
            ) from None
        return pose_of(found)

    def forget(self) -> None:
        """After time has jumped back, TF would ignore new data as too old. Static ones stay."""
        self._buffer.clear()


def _storing(store: Callable[[Any, str], None]) -> Callable[[TFMessage], None]:
    def receive(message: TFMessage) -> None:
        for transform in message.transforms:
            store(transform, "default_authority")

    return receive


def _is_stamped(header: Header) -> bool:
    return bool(header.stamp.sec or header.stamp.nanosec)
