"""Pictures as standard messages."""

import array
from typing import Any

from sensor_msgs.msg import Image
from std_msgs.msg import Header


def image_message(header: Header, image: Any, encoding: str = "rgb8") -> Image:
    height, width = image.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        step=image.nbytes // height,
        data=as_data(image),
    )


def as_data(values: Any) -> "array.array[int]":
    """rclpy checks anything but an array.array byte by byte, which takes a second for a frame."""
    return array.array("B", values.tobytes())
