"""Reads and writes image files, including those from cameras, phones and editors."""

from __future__ import annotations

import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.errors import RumexError

MAX_PIXELS = 100_000_000
# These are Pillow's formats that can hold a photo. The list omits formats that Pillow can only
# identify, and PostScript, for which it would run another program.
_FORMATS = (
    *("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM", "AVIF", "GIF", "JPEG2000", "QOI", "PSD"),
    *("PCX", "DCX", "SGI", "SUN", "DDS", "DIB", "ICO", "XPM", "IM", "TGA"),
)
_USUAL_SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".hif")
_DECODING_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    IndexError,
    struct.error,
)
_TOO_LARGE = f"has over {MAX_PIXELS // 10**6} megapixels. Scale it down or cut it into tiles."

# Pillow warns above 89 megapixels, but this module enforces MAX_PIXELS instead.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadImage(RumexError):
    """One picture can't be read. Others from the same source may be fine."""


class Reduced(NamedTuple):
    """A picture whose sides were divided by `factor` as it was decoded."""

    image: RgbImage
    factor: int = 1

    @property
    def size(self) -> Size:
        """The picture's size before it was reduced."""
        width, height = size_of(self.image)
        return width * self.factor, height * self.factor


# A function from a picture's size to the largest downscale factor allowed in decoding. The factor
# is a power of 2 that divides both sides.
Reduction = Callable[[Size], int]


def unreduced(size: Size) -> int:
    return 1


def read_photo(file: Path | BinaryIO) -> RgbImage:
    """Reads a photo and applies its EXIF orientation, as a viewer does."""
    return np.require(read_reduced(file, unreduced).image, requirements="W")


def read_reduced(file: Path | BinaryIO, reduction: Reduction) -> Reduced:
    with open_picture(file, str(getattr(file, "name", "The photo"))) as picture:
        sideways = orientation_of(picture) in (5, 6, 7, 8)
        factor = reduce_jpeg(picture, reduction(picture.size[::-1] if sideways else picture.size))
        ImageOps.exif_transpose(picture, in_place=True)
        return Reduced(rgb_pixels(picture), factor)


def orientation_of(picture: Image.Image) -> int:
    """The EXIF orientation in the header. PNG's own `getexif` would decode every pixel first."""
    return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)


def reduce_jpeg(picture: Image.Image, max_factor: int) -> int:
    """Asks for a JPEG to be decoded at 1/2, 1/4 or 1/8 size, for speed. Returns the factor."""
    width, height = picture.size
    if max_factor > 1:
        picture.draft(None, (width // max_factor, height // max_factor))
    return width // picture.width


def write_photo(path: Path, image: RgbImage, comment: str = "") -> None:
    """The suffix chooses the format. JPEG and PNG keep the comment."""
    text = PngImagePlugin.PngInfo()
    if comment:
        text.add_text("comment", comment)
    Image.fromarray(image).save(
        path, quality=95, subsampling=0, compress_level=1, comment=comment, pnginfo=text
    )


def has_photo_suffix(path: PurePath) -> bool:
    """Whether the suffix names a photo format that this installation of Pillow reads."""
    suffix = path.suffix.lower()
    return suffix in _USUAL_SUFFIXES or Image.registered_extensions().get(suffix) in _FORMATS


def _open(file: Path | BinaryIO) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS[:2])
    except UnidentifiedImageError:
        return Image.open(file, formats=_all_formats())


@cache
def _all_formats() -> list[str]:
    """Loads every plugin, which takes longer than detecting in a photo."""
    from pi_heif import register_heif_opener

    Image.init()
    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return [name for name in (*_FORMATS, "HEIF") if name in Image.OPEN]


@contextmanager
def open_picture(file: Path | BinaryIO, name: str) -> Iterator[Image.Image]:
    """Opens a picture and reads its header. Decoding errors inside the block become BadImage."""
    name = str(file) if isinstance(file, Path) else name
    try:
        with _open(file) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise BadImage(f"{name} {_TOO_LARGE}")
            yield picture
    except Image.DecompressionBombError:
        raise BadImage(f"{name} {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise BadImage(f"{name} is not a JPEG, PNG or other readable picture.") from None
    except _DECODING_ERRORS as error:
        raise BadImage(f"{name} can't be read: {error}.") from error


def rgb_pixels(picture: Image.Image) -> RgbImage:
    """Converts to 8-bit RGB, with transparent pixels black."""
    if picture.mode == "F":
        raise ValueError("its floating-point pixels have no known range; save it with 8 or 16 bits")
    if picture.mode.startswith("I"):  # Pillow's own conversion would clip 16-bit grey to white
        grey = np.rint(np.clip(np.asarray(picture) / 257, 0, 255)).astype(np.uint8)
        return np.dstack([grey] * 3)
    if picture.has_transparency_data:
        black = Image.new("RGBA", picture.size, "black")
        picture = Image.alpha_composite(black, picture.convert("RGBA"))
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
