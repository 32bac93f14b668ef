"""Small bags in every form, written by rosbags and mcap, and pictures to fill them."""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from mcap.writer import Writer as McapWriter
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from rumex_perception.recordings.bag.writer import write_bag

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
SECOND = 10**9


def texture(seed, size=(96, 64)):
    """Sharp, green, darker than 200, and unlike any other seed's."""
    rng = np.random.default_rng(seed)
    patches = cv2.resize(rng.uniform(40, 140, (16, 24)), size)
    grey = patches + rng.uniform(-30, 30, size[::-1])
    return (grey[..., None] * (0.7, 1, 0.5)).astype(np.uint8)


def encoded(image, kind="PNG", **options):
    file = BytesIO()
    Image.fromarray(image).save(file, kind, **options)
    return file.getvalue()


def serialized(image, stamp, encoding="rgb8", store=ROS2):
    time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    header = store.types["std_msgs/msg/Header"](*([0] if store is ROS1 else []), time, "camera")
    pixels = np.frombuffer(image.tobytes(), np.uint8)
    message = store.types[IMAGE](header, *image.shape[:2], encoding, 0, image[0].nbytes, pixels)
    return bytes((store.serialize_ros1 if store is ROS1 else store.serialize_cdr)(message, IMAGE))


def timed(images):
    """Frame i is stamped i + 1 seconds, and recorded 5 ms later."""
    for second, image in enumerate(images, start=1):
        yield image, second * SECOND, second * SECOND + 5_000_000


def write_rosbag2(folder, topics, storage="mcap", compression="none"):
    """`topics` maps a name to an encoding and its images."""
    writer = rosbag2.Writer(
        folder, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
    )
    mode = rosbag2.CompressionMode[compression.upper()]
    writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        for name, (encoding, images) in topics.items():
            connection = writer.add_connection(name, IMAGE, typestore=ROS2)
            for image, stamp, recorded in timed(images):
                writer.write(connection, recorded, serialized(image, stamp, encoding))
    return folder


def write_pictures(folder, images, storage, **options):
    """The bag of `write_bag`, in "mcap" or "sqlite3" storage."""
    if storage == "mcap":
        write_bag(folder, images, **options)
        return
    with TemporaryDirectory() as scratch:
        write_bag(Path(scratch, "bag"), images, **options)
        source = rosbag2.Reader(Path(scratch, "bag"))
        with source as reader, rosbag2.Writer(folder, version=8) as database:
            (own,) = reader.connections
            connection = database.add_connection(own.topic, own.msgtype, typestore=ROS2)
            for _, recorded, data in reader.messages():
                database.write(connection, recorded, data)


def write_mcap(path, images, **options):
    """Each frame is followed by a message on another topic, as in a real recording."""
    with path.open("wb") as file:
        writer = McapWriter(file, **options)
        writer.start("ros2")
        camera = writer.register_channel("/camera", "cdr", writer.register_schema(IMAGE, "", b""))
        empty = writer.register_schema("std_msgs/msg/Empty", "", b"")
        other = writer.register_channel("/tick", "cdr", empty)
        for image, stamp, recorded in timed(images):
            writer.add_message(camera, recorded, serialized(image, stamp), recorded)
            writer.add_message(other, recorded, b"\0\1\0\0\0", recorded)
        writer.finish()
    return path


def write_ros1(path, images, compression=None, chunk_size=2**20, appended=b""):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_size
    if compression:
        writer.set_compression(writer.CompressionFormat[compression.upper()])
    with writer:
        connection = writer.add_connection("/camera", IMAGE, typestore=ROS1)
        for image, stamp, recorded in timed(images):
            writer.write(connection, recorded, serialized(image, stamp, store=ROS1) + appended)
    return path
