import os
import struct
import zlib
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from support.bags import encoded, texture
from support.media import HEIC_PIXELS, heic
from support.models import write_spot_model

from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import BadImage, read_photo
from rumex_perception.imaging.provenance import marked_as_drawing
from rumex_perception.recordings import decoded, read_frames
from rumex_perception.recordings.frames import FileNames

UPRIGHT = texture(0, (12, 8))
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(UPRIGHT, -1),
}


def save(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(UPRIGHT))


def sources(*paths):
    return [frame.source for frame in read_frames(paths)]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_rotation_is_obeyed(orientation, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    options = {"quality": 100, "subsampling": 0} if kind == "JPEG" else {}
    data = encoded(STORED[orientation], kind, exif=exif, **options)
    np.testing.assert_allclose(read_photo(BytesIO(data)).astype(int), UPRIGHT, atol=4)


@pytest.mark.parametrize(("turns", "exif"), [(0, 1), (1, 8), (2, 3), (3, 6), (3, 1)])
def test_a_heic_photo_is_turned_once(tmp_path, turns, exif):
    """An iPhone states its rotation twice: in the container, which counts, and in EXIF."""
    (tmp_path / "IMG_1.HEIC").write_bytes(heic(turns, exif))
    (frame,) = read_frames([tmp_path])
    assert np.abs(frame.image() - np.rot90(HEIC_PIXELS, turns)).mean() < 3


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_heic_photo_is_known_by_its_content_and_refused_by_its_header(tmp_path):
    (tmp_path / "shared.jpg").write_bytes(heic())
    assert read_photo(tmp_path / "shared.jpg").shape == HEIC_PIXELS.shape
    with pytest.raises(BadImage, match="over 100 megapixels"):
        read_photo(BytesIO(heic(size=(10_001, 10_001))))


def test_only_a_rarer_format_loads_the_heic_decoder(rumex, tmp_path):
    def imports(name, content):
        (tmp_path / name).write_bytes(content)
        profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        return rumex("detect", name, "--model", "model", cwd=tmp_path, env=profiled).stderr

    write_spot_model(tmp_path / "model")
    assert "pi_heif" not in imports("a.jpg", encoded(UPRIGHT, "JPEG"))
    assert "pi_heif" in imports("a.heic", heic())


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize(
    ("bgr", "dtype", "rgb"),
    [
        ([77], "u1", (77, 77, 77)),
        ([77 * 257], "u2", (77, 77, 77)),
        ([10 * 257, 20 * 257, 200 * 257], "u2", (200, 20, 10)),
        ([10, 20, 200, 255], "u1", (200, 20, 10)),
        ([10, 20, 200, 0], "u1", (0, 0, 0)),
    ],
)
def test_grey_alpha_and_16_bits(bgr, dtype, rgb, suffix):
    data = cv2.imencode(suffix, np.full((4, 6, len(bgr)), bgr, dtype))[1].tobytes()
    image = read_photo(BytesIO(data))
    assert image.flags.writeable
    np.testing.assert_array_equal(image, np.full((4, 6, 3), rgb, np.uint8), strict=True)


@pytest.mark.parametrize(("mode", "name"), [("P", "a.png"), ("CMYK", "a.jpg"), ("1", "a.bmp")])
def test_other_colour_models(tmp_path, mode, name):
    color = (255, 255, 255) if mode == "1" else (204, 51, 0)
    Image.new("RGB", (8, 8), color).convert(mode).save(tmp_path / name)
    assert np.abs(read_photo(tmp_path / name) - np.array(color)).max() <= 2


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_001, 50_000])
def test_a_huge_photo_is_refused_by_its_header(tmp_path, side):
    png = bytearray(encoded(UPRIGHT))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "map.png").write_bytes(png)
    with pytest.raises(BadImage, match=r"map\.png has over 100 megapixels"):
        read_frames([tmp_path / "map.png"])


def test_a_folder_gives_its_photos_in_natural_order(tmp_path):
    photos = ["2.png", "10.PNG", "Mark é [red].JPEG", "sub dir/1.png"]
    save(tmp_path, *photos, "._2.png", ".thumbnails/2.png", "notes.txt")
    (tmp_path / "sub dir" / "loop").symlink_to(tmp_path)
    frames = list(read_frames([tmp_path]))
    assert [frame.source for frame in frames] == photos
    assert all(frame.stamp is None and (frame.image() == UPRIGHT).all() for frame in frames)


def test_sources_are_short_and_tell_photos_apart(tmp_path):
    save(tmp_path, "a/1.png", "b/1.png")
    assert sources(tmp_path / "a/1.png") == ["1.png"]
    assert sources(tmp_path / "b", tmp_path / "a/1.png") == ["b/1.png", "a/1.png"]
    assert sources(tmp_path / "a", tmp_path / "b/../a/1.png") == ["1.png"]


def test_file_names_never_collide(tmp_path):
    save(tmp_path, "a/b.png", "a_b.jpg", "a_b.png", "A_b-2.png")
    names = list(map(FileNames(".png"), read_frames([tmp_path])))
    assert len({name.lower() for name in names}) == 4


def test_a_bad_photo_in_a_folder_is_skipped_and_named(tmp_path, caplog):
    save(tmp_path, "good.png")
    (tmp_path / "cut.jpg").write_bytes(encoded(texture(0), "JPEG")[:1000])
    (tmp_path / "cut.HEIC").write_bytes(heic()[:-60])
    (tmp_path / "empty.heic").touch()
    assert [frame.source for frame, _ in decoded(read_frames([tmp_path]))] == ["good.png"]
    assert "Skipped 3 of 4" in caplog.text
    assert all(name in caplog.text for name in ("cut.jpg", "cut.HEIC", "empty.heic"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "does not exist"),
        (".", "holds no photos"),
        ("notes.txt", "is not a JPEG"),
        ("metadata.yaml", "Give its folder"),
    ],
)
def test_a_wrong_input_names_the_cause(tmp_path, name, cause):
    (tmp_path / "notes.txt").write_text("north field")
    (tmp_path / "metadata.yaml").touch()
    with pytest.raises(RumexError, match=cause):
        read_frames([tmp_path / name])


def test_less_common_endings_are_read_and_the_rest_is_counted(tmp_path, caplog):
    kinds = {"a.jfif": "JPEG", "b.GIF": "GIF", "c.jp2": "JPEG2000", "d.tga": "TGA", "e": "PNG"}
    for name, kind in (kinds | {"f.jpg_large": "JPEG", "raw.orf": "TIFF"}).items():
        (tmp_path / name).write_bytes(encoded(UPRIGHT, kind))
    for name in ("clip.wmv", "scan.pcd", "notes.txt"):
        (tmp_path / name).write_text("no picture")
    frames = list(decoded(read_frames([tmp_path])))
    assert [frame.source for frame, _ in frames] == [*kinds, "f.jpg_large"]
    assert all(np.abs(image.astype(int) - UPRIGHT).mean() < 9 for _, image in frames)
    assert "3 files (.orf, .pcd, .wmv)" in caplog.text


def test_a_marked_overlay_is_the_same_picture_and_no_input(tmp_path):
    jpeg = encoded(UPRIGHT, "JPEG")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.jpg").write_bytes(marked_as_drawing(jpeg))
    np.testing.assert_array_equal(read_photo(tmp_path / "out/a.jpg"), read_photo(BytesIO(jpeg)))
    with pytest.raises(RumexError, match="own drawings"):
        read_frames([tmp_path])
