"""Writes ROS 2 bags in MCAP storage, without ROS. Fields are given as nested dictionaries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, Final

import numpy as np
from PIL import Image
from rosbags.interfaces import Connection, Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores
from scipy.spatial.transform import Rotation

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.files import new_folder
from rumex_perception.poses import Pose
from rumex_perception.recordings.bag.messages import COMPRESSED_IMAGE, IMAGE, typestore
from rumex_perception.scratch import scratch_folder

Fields = dict[str, Any]

FIRST_STAMP = 1_700_000_000 * 10**9  # of a bag of pictures, in nanoseconds
_FRAME_ID = "camera_color_optical_frame"
_BAG_VERSION: Final = 8  # Humble can't read the QoS profiles of version 9


class McapWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._store = writer, typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, kind: str, seconds: float, fields: Fields) -> None:
        """Fields that are left out are zero or empty."""
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, kind, typestore=self._store)
            self._connections[topic] = connection
        data = self._store.serialize_cdr(self._message(kind, fields), kind)
        self._writer.write(self._connections[topic], _nanoseconds(seconds), data)

    def _message(self, kind: str, fields: Fields) -> Any:
        definition = self._store.fielddefs[kind][1]
        values = {name: self._value(form, fields.get(name)) for name, form in definition}
        return self._store.types[kind](**values)

    def _value(self, form: Any, given: Any) -> Any:
        node, details = form
        if node == Nodetype.NAME:
            return self._message(details, given or {})
        if node == Nodetype.BASE:
            return given or ("" if details[0] == "string" else 0)
        element, length = details
        if element[0] == Nodetype.NAME:
            return [self._value(element, each) for each in given or []]
        empty = np.zeros(length if node == Nodetype.ARRAY else 0)
        return np.asarray(empty if given is None else given, element[1][0]).ravel()


@contextmanager
def _open_bag(folder: Path) -> Iterator[McapWriter]:
    """Makes a bag's folder, with an MCAP file and metadata.yaml, as `ros2 bag record` does."""
    with Writer(folder, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:
        yield McapWriter(writer)


@contextmanager
def open_mcap(path: Path) -> Iterator[McapWriter]:
    """Writes the MCAP file alone. It appears when the block ends without an error."""
    with scratch_folder(path.parent) as scratch:
        with _open_bag(scratch / path.stem) as bag:
            yield bag
        (scratch / path.stem / f"{path.stem}.mcap").replace(path)


def write_bag(
    path: Path,
    images: Iterable[RgbImage],
    *,
    topic: str = "/camera/color/image_raw",
    rate: float = 3.0,
    compressed: bool = False,
) -> None:
    """Writes pictures as a bag, whose folder is `path`. `compressed` stores them as JPEG."""
    kind, fields_of = (COMPRESSED_IMAGE, jpeg_image) if compressed else (IMAGE, raw_image)
    with new_folder(path) as draft:
        draft.rmdir()  # _open_bag makes the folder itself
        with _open_bag(draft) as bag:
            for number, image in enumerate(images):
                seconds = FIRST_STAMP / 1e9 + number / rate
                stamped = {"header": header(seconds, _FRAME_ID)}
                bag.write(topic, kind, seconds, fields_of(image) | stamped)


def header(seconds: float, frame: str) -> Fields:
    whole, fraction = divmod(_nanoseconds(seconds), 10**9)
    return {"stamp": {"sec": whole, "nanosec": fraction}, "frame_id": frame}


def vector(values: Any) -> Fields:
    return dict(zip("xyzw", map(float, values), strict=False))


def transform(seconds: float, parent: str, child: str, pose: Pose) -> Fields:
    rotation = Rotation.from_matrix(np.array(pose[:3, :3])).as_quat()
    return {
        "header": header(seconds, parent),
        "child_frame_id": child,
        "transform": {"translation": vector(pose[:3, 3]), "rotation": vector(rotation)},
    }


def raw_image(image: RgbImage) -> Fields:
    """The fields of a sensor_msgs/Image, except for its header."""
    width, height = size_of(image)
    return {"height": height, "width": width, "encoding": "rgb8", "step": 3 * width, "data": image}


def jpeg_image(image: RgbImage, quality: int = 95) -> Fields:
    """The fields of a sensor_msgs/CompressedImage, except for its header."""
    file = BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return {"format": "rgb8; jpeg compressed bgr8", "data": np.frombuffer(file.getvalue(), "u1")}


def _nanoseconds(seconds: float) -> int:
    whole, fraction = divmod(seconds, 1)  # one product would round to hundreds of nanoseconds
    return int(whole) * 10**9 + round(fraction * 1e9)
