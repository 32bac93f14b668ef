"""Reads TF, NavSatFix, Imu and CameraInfo messages, with ROS 2's field names even from ROS 1."""

from __future__ import annotations

import struct
from functools import cache
from types import SimpleNamespace
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rumex_perception.recordings.bag.compression import decompress
from rumex_perception.recordings.bag.messages import typestore
from rumex_perception.recordings.bag.signatures import ZSTD_MAGIC
from rumex_perception.recordings.bag.storage import Damaged, Message, Topic

TF = "tf2_msgs/msg/TFMessage"
FIX = "sensor_msgs/msg/NavSatFix"
IMU = "sensor_msgs/msg/Imu"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"


def type_of(topic: Topic) -> str:
    """The topic's type as ROS 2 spells it."""
    spelled = topic.type.replace("/msg/", "/").replace("/", "/msg/")
    return TF if spelled == "tf/msg/tfMessage" else spelled


def fields_of(message: Message) -> Any:
    """None if the message is damaged."""
    kind = type_of(message.topic)
    try:
        data = message.read()
        if message.topic.serialization == "ros1":
            found = _ros1_store().deserialize_ros1(data, kind)
            return SimpleNamespace(**{name.lower(): value for name, value in vars(found).items()})
        if data[:4] == ZSTD_MAGIC:  # recorded with --compression-mode message
            data = decompress(bytes(data), "zstd")
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
    except (Damaged, SerdeError, AssertionError, ValueError, IndexError, struct.error):
        return None


@cache
def _ros1_store() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store
