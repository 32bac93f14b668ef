"""Writes pictures as a ROS 2 bag, without ROS."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from rumex_perception.arrays import RgbImage
from rumex_perception.files import new_folder
from rumex_perception.recordings.bag.mcap_writer import header, jpeg_image, open_bag, raw_image
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE, IMAGE

FIRST_STAMP = 1_700_000_000 * 10**9
FRAME_ID = "camera_color_optical_frame"


def write_bag(
    path: Path,
    images: Iterable[RgbImage],
    *,
    topic: str = "/camera/color/image_raw",
    rate: float = 3.0,
    compressed: bool = False,
) -> None:
    """`path` becomes the bag's folder. Frames are rgb8, or JPEG if `compressed`."""
    kind, fields_of = (COMPRESSED_IMAGE, jpeg_image) if compressed else (IMAGE, raw_image)
    with new_folder(path) as draft:
        draft.rmdir()  # open_bag makes the folder itself
        with open_bag(draft) as bag:
            for number, image in enumerate(images):
                seconds = FIRST_STAMP / 1e9 + number / rate
                stamped = {"header": header(seconds, FRAME_ID)}
                bag.write(topic, kind, seconds, fields_of(image) | stamped)
