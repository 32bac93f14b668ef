"""Recognizes bag files by name and by magic number, without importing their readers."""

import re
from pathlib import Path

METADATA_FILE = "metadata.yaml"
BAG_NAME = re.compile(
    r"(?P<stem>.*?)(_(?P<part>\d{1,4}))?\.(?P<kind>mcap|db3|bag)(?P<packed>\.zstd?|\.active)?",
    re.IGNORECASE | re.DOTALL,
)
MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
SQLITE_MAGIC = b"SQLite format 3\0"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAGIC_BYTES = 16


def is_bag(path: Path) -> bool:
    return first_bytes(path).startswith((MCAP_MAGIC, ROS1_MAGIC, SQLITE_MAGIC, ZSTD_MAGIC))


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAGIC_BYTES)
