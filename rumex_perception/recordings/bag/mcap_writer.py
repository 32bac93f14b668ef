"""Writes ROS 2 messages to an MCAP file without ROS. Fields are given as nested dictionaries."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores
from scipy.spatial.transform import Rotation

from rumex_perception.arrays import Floats
from rumex_perception.recordings.bag.messages import typestore

Fields = dict[str, Any]


class McapWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._store = writer, typestore(Stores.ROS2_HUMBLE)
        self._channels: dict[str, int] = {}

    def write(self, topic: str, kind: str, seconds: float, fields: Fields) -> None:
        """Fields that are left out are zero or empty."""
        if topic not in self._channels:
            definition = self._store.generate_msgdef(kind, ros_version=2)[0].encode()
            schema = self._writer.register_schema(kind, "ros2msg", definition)
            profiles = {"offered_qos_profiles": ""}  # rosbag2 looks for the key
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, profiles)
        data = self._store.serialize_cdr(self._message(kind, fields), kind)
        time = round(seconds * 1e9)
        self._writer.add_message(self._channels[topic], time, bytes(data), time)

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
def open_mcap(path: Path) -> Iterator[McapWriter]:
    """Chunks are not compressed, as `ros2 bag record` leaves them."""
    with path.open("wb") as file:
        writer = Writer(file, compression=CompressionType.NONE)
        writer.start("ros2", "rumex_perception")
        yield McapWriter(writer)
        writer.finish()


def header(seconds: float, frame: str) -> Fields:
    whole, fraction = divmod(round(seconds * 1e9), 10**9)
    return {"stamp": {"sec": whole, "nanosec": fraction}, "frame_id": frame}


def vector(values: Any) -> Fields:
    return dict(zip("xyzw", map(float, values), strict=False))


def transform(seconds: float, parent: str, child: str, pose: Floats) -> Fields:
    turn = Rotation.from_matrix(np.array(pose[:3, :3])).as_quat()
    return {
        "header": header(seconds, parent),
        "child_frame_id": child,
        "transform": {"translation": vector(pose[:3, 3]), "rotation": vector(turn)},
    }
