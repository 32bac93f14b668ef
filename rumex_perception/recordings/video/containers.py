"""Recognizes video containers, and marks the videos that rumex draws."""

from pathlib import Path

import cv2

from rumex_perception.imaging.provenance import DRAWING
from rumex_perception.recordings.frames import NoImages

_MARK = DRAWING.encode()
# The mark is appended inside a padding element, which each container has and players skip.
_ISO_PADDING = (8 + len(_MARK)).to_bytes(4, "big") + b"free"
_PADDINGS = {
    ".mp4": _ISO_PADDING,
    ".m4v": _ISO_PADDING,
    ".mov": _ISO_PADDING,
    ".avi": b"JUNK" + len(_MARK).to_bytes(4, "little"),
    ".mkv": bytes([0xEC, 0x80 | len(_MARK)]),
}
_ISO_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"skip", b"wide")
_MATROSKA = b"\x1a\x45\xdf\xa3"


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _PADDINGS


def has_video_header(path: Path) -> bool:
    """Check this before opening: FFmpeg would follow a renamed playlist to other files or URLs."""
    with path.open("rb") as file:
        start = file.read(12)
    return start[4:8] in _ISO_BOXES or start[8:] == b"AVI " or start.startswith(_MATROSKA)


def native_name(path: Path) -> str:
    """The path for FFmpeg. It is absolute, so that a name with a colon is not read as a URL."""
    name = str(path.absolute())
    try:
        name.encode()
    except UnicodeEncodeError:  # OpenCV would crash
        raise NoImages(f"The name of {path} is not UTF-8. Rename the video.") from None
    return name


def packet_times(path: Path) -> list[float]:
    """The time in seconds of each frame that the file really holds. Nothing is decoded."""
    packets = cv2.VideoCapture(native_name(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    return [packets.get(cv2.CAP_PROP_POS_MSEC) / 1000 for _ in iter(packets.grab, False)]


def mark_as_drawing(path: Path) -> None:
    with path.open("ab") as file:
        file.write(_PADDINGS[path.suffix.lower()] + _MARK)


def video_mark(path: Path) -> str | None:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MARK), 0))
        return DRAWING if file.read() == _MARK else None
