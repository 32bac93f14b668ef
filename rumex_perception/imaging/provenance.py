"""Marks the pictures that we write, so that a later command does not take them for photos.

The mark is the file's comment, and so survives renaming and copying.
"""

from __future__ import annotations

from pathlib import Path
from urllib.parse import quote

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.photos import BadImage, open_picture, write_photo

DRAWING = "rumex: drawing"
_PREFIX = "rumex: "
_JPEG_START, _JPEG_COMMENT = b"\xff\xd8", b"\xff\xfe"


def write_drawing(path: Path, image: RgbImage) -> None:
    """Writes a JPEG or PNG that is marked as a visualization."""
    write_photo(path, image, DRAWING)


def marked_as_drawing(jpeg: bytes) -> bytes:
    """Adds the drawing mark to a JPEG that is already encoded."""
    comment = _JPEG_COMMENT + (len(DRAWING) + 2).to_bytes(2, "big") + DRAWING.encode()
    return _JPEG_START + comment + jpeg.removeprefix(_JPEG_START)


def write_copy(path: Path, image: RgbImage, source: str) -> None:
    """Writes an unaltered frame, marked as a copy from the photo or bag `source`."""
    write_photo(path, image, copy_mark(source))


def copy_mark(source: Path | str) -> str:
    return f"{_PREFIX}frame of {quote(Path(source).name, errors='surrogateescape')}"


def mark_of(path: Path) -> str | None:
    try:
        with open_picture(path, str(path)) as picture:
            return mark_in(picture.info)
    except BadImage:  # the error is reported later, when the picture is decoded
        return None


def mark_in(info: dict) -> str | None:
    comment = info.get("comment", "")
    text = comment.decode("latin-1") if isinstance(comment, bytes) else str(comment)
    return text if text.startswith(_PREFIX) else None
