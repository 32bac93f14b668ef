"""Deserializes the image messages of a bag."""

from __future__ import annotations

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from rumex_perception.imaging.photos import BadImage
from rumex_perception.recordings.bag.compression import decompress
from rumex_perception.recordings.bag.signatures import ZSTD_MAGIC
from rumex_perception.recordings.bag.storage import Damaged, Message, Topic

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


def image_type(topic: Topic) -> str | None:
    """The topic's type in ROS 2's spelling, or None if it is not an image type."""
    package, _, name = topic.type.replace("/msg/", "/").partition("/")
    spelled = f"{package}/msg/{name}"
    return spelled if spelled in (IMAGE, COMPRESSED_IMAGE) else None


def image_fields(message: Message) -> Any:
    message_type, serialization = image_type(message.topic), message.topic.serialization
    assert message_type
    try:
        data = message.read()
        if serialization == "ros1":
            return _from_ros1(data, message_type)
        if serialization != "cdr":
            raise BadImage(f"Its messages are in '{serialization}'; only ROS's formats are read.")
        if data[:4] == ZSTD_MAGIC:  # recorded with --compression-mode message
            data = decompress(bytes(data), "zstd")
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, message_type)
    except Damaged as error:
        raise BadImage(f"The file {error}.") from error
    except (SerdeError, AssertionError, ValueError, IndexError, struct.error) as error:
        raise BadImage(f"The message is not a whole {message_type}.") from error


def header_stamp(message: Message) -> int:
    """The header's stamp in nanoseconds, or the time of recording if it is zero or unreadable."""
    try:
        stamp = image_fields(message).header.stamp
    except BadImage:
        return message.time
    return int(stamp.sec * 10**9 + stamp.nanosec) or message.time


@cache
def typestore(store: Stores) -> Typestore:
    return get_typestore(store)


def _from_ros1(data: bytes | memoryview, message_type: str) -> Any:
    # Typestore.deserialize_ros1 would refuse the extra field that the RealSense SDK appends.
    store = typestore(Stores.ROS1_NOETIC)
    definition = store.get_msgdef(message_type)
    return definition.deserialize_ros1(data, 0, definition.cls, store)[0]
