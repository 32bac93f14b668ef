"""Recognizes videos by their names, and marks the videos that rumex draws."""

from pathlib import Path

from rumex_perception.imaging.provenance import DRAWING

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


def is_video_name(path: Path) -> bool:
    return path.suffix.lower() in _PADDINGS


def mark_as_drawing(path: Path) -> None:
    with path.open("ab") as file:
        file.write(_PADDINGS[path.suffix.lower()] + _MARK)


def video_mark(path: Path) -> str | None:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MARK), 0))
        return DRAWING if file.read() == _MARK else None
