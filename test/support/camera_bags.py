"""Bags with several cameras, written by rosbags."""

from typing import NamedTuple

import numpy as np
from rosbags import rosbag2
from support.bags import COMPRESSED, IMAGE, ROS2, SECOND, encoded

START = 1000 * SECOND


class CameraTopic(NamedTuple):
    images: list
    frame_id: str
    rate: float = 3
    encoding: str = "rgb8"  # or "png", for a CompressedImage


def write_cameras(folder, topics, storage="mcap", by_topic=False):
    """`topics` maps names to CameraTopics. Messages are in order of time, or else `by_topic`."""
    plugin = rosbag2.StoragePlugin[storage.upper()]
    with rosbag2.Writer(folder, version=9, storage_plugin=plugin) as writer:
        records = []
        for name, topic in topics.items():
            kind = COMPRESSED if topic.encoding == "png" else IMAGE
            connection = writer.add_connection(name, kind, typestore=ROS2)
            for number, image in enumerate(topic.images):
                stamp = START + round(number * SECOND / topic.rate)
                data = ROS2.serialize_cdr(_message(topic, image, stamp), kind)
                records.append((connection, stamp, data))
        for record in records if by_topic else sorted(records, key=lambda record: record[1]):
            writer.write(*record)
    return folder


def _message(topic, image, stamp):
    time = ROS2.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    header = ROS2.types["std_msgs/msg/Header"](time, topic.frame_id)
    if topic.encoding == "png":
        return ROS2.types[COMPRESSED](header, "png", np.frombuffer(encoded(image), np.uint8))
    pixels = np.frombuffer(image.tobytes(), np.uint8)
    return ROS2.types[IMAGE](header, *image.shape[:2], topic.encoding, 0, image[0].nbytes, pixels)
