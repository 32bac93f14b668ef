"""Builds the HEIC and MP4 files that phones write, which no library here can."""

import struct
from base64 import b64decode

import numpy as np
from PIL import ExifTags, Image

HEIC_PIXELS = np.full((64, 128, 3), 20)
HEIC_PIXELS[:32, :64], HEIC_PIXELS[:32, 64:] = (200, 40, 30), (30, 160, 40)
# Those pixels in HEVC: the decoder's configuration, and the picture.
_CONFIGURATION = b64decode(
    "AQNwAAAAAAAAAAAAHvAA/P34+AAADwMgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQCEAAQArQgEBA3AAAAMA"
    "kAAAAwAAAwAeoBAgQWW6kkprm4EBAwIAAAMAAgAAAwACECIAAQAHRAHBcrAiQA=="
)
_PICTURE = b64decode(
    "AAAAnSgBrwng4wucuq///kEf//4xG5D9izk6gm3//W1ZTvxwO//zQR1VhR1NPF9nuNQOl7OGFcHaLTLV60st/UFL"
    "pd0wvPs9bcnJx40zkpbGf5Sb9UGdmPdNBb51x9ZyEMcmmKABf3eOt6kicAlX0z3L4Xk0vqr9e7F7sE/qmSAVf/o8"
    "jv3sS/+fM57rDIvXvwBSfA+XIn2A96vEQOyiy/g="
)


def box(kind, *parts):
    content = b"".join(parts)
    return struct.pack(">I4s", 8 + len(content), kind) + content


def heic(turns=0, orientation=1, size=(128, 64)):
    """`turns` are quarter turns counter-clockwise, and `orientation` is for EXIF."""
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    exif = struct.pack(">I", 6) + tags.tobytes()
    start = box(b"ftyp", b"heic", bytes(4), b"mif1heic")
    items = (1, b"hvc1"), (2, b"Exif")
    properties = (
        box(b"hvcC", _CONFIGURATION),
        box(b"ispe", struct.pack(">4xII", *size)),
        box(b"irot", bytes([turns])),
    )

    def meta(offset):
        extents = (1, offset + len(exif), len(_PICTURE)), (2, offset, len(exif))
        places = (struct.pack(">H2xHII", item, 1, *extent) for item, *extent in extents)
        kinds = (box(b"infe", struct.pack(">B3xH2x4sx", 2, *item)) for item in items)
        uses = box(b"ipma", struct.pack(">4xIH4B", 1, 1, 3, 0x81, 0x02, 0x83))
        return box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", struct.pack(">4xH", 1)),
            box(b"iloc", struct.pack(">4xBxH", 0x44, 2), *places),
            box(b"iinf", struct.pack(">4xH", 2), *kinds),
            box(b"iref", bytes(4), box(b"cdsc", struct.pack(">3H", 2, 1, 1))),
            box(b"iprp", box(b"ipco", *properties), uses),
        )

    return start + meta(len(start) + len(meta(0)) + 8) + box(b"mdat", exif, _PICTURE)


def with_edits(movie, edits):
    """Each edit is a start and a duration in seconds. Without a start it is a pause."""
    movie_scale, media_scale = (_number(movie, kind, 12) for kind in (b"mvhd", b"mdhd"))
    delay = _number(movie, b"elst", 12)  # that B-frames cause
    entries = [
        struct.pack(
            ">IiI",
            round(duration * movie_scale),
            -1 if start is None else delay + round(start * media_scale),
            1 << 16,
        )
        for start, duration in edits
    ]
    content = struct.pack(">4xI", len(edits)) + b"".join(entries)
    return _changed(movie, [b"moov", b"trak", b"edts", b"elst"], lambda _: content)


def with_colours(movie, codes):
    path = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"mp4v"]
    colours = box(b"colr", b"nclx", struct.pack(">3Hx", *codes))
    return _changed(movie, path, lambda entry: entry + colours)


def with_index_first(movie):
    def moved(table):
        offsets = np.frombuffer(table[8:], ">u4") + _number(movie, b"moov", -8)
        return table[:8] + offsets.astype(">u4").tobytes()

    movie = _changed(movie, [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stco"], moved)
    media, index = movie.index(b"mdat") - 4, movie.rindex(b"moov") - 4
    return movie[:media] + movie[index:] + movie[media:index]


def _number(movie, kind, offset):
    return struct.unpack_from(">I", movie, movie.rindex(kind) + 4 + offset)[0]


def _changed(data, path, change):
    """Changes the content of a nested box. The movie's index must be at its end."""
    if not path:
        return change(data)
    start = data.index(path[0]) - 4
    end = start + struct.unpack_from(">I", data, start)[0]
    inner = _changed(data[start + 8 : end], path[1:], change)
    return data[:start] + box(path[0], inner) + data[end:]
