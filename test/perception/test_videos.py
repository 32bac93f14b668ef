"""support/phone.mov is generated, with what makes a phone's video hard to seek in.

It is H.264 with B-frames, stored sideways, and slows from 30 to 10 Hz after 100 of its 200 frames.
Upright, the right half is red, and the left spells the frame's number in bits, the lowest on top.
"""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bags import texture
from support.capped import with_files_up_to
from support.media import with_colours, with_edits, with_index_first
from support.models import write_spot_model

from rumex_perception.errors import RumexError
from rumex_perception.formats.jsonl import read_results
from rumex_perception.imaging.photos import write_photo
from rumex_perception.recordings import Field, decoded, read_frames
from rumex_perception.recordings.video.writer import video_writer

PHONE = Path(__file__).parents[1] / "support" / "phone.mov"


def number_in(image):
    return sum(1 << bit for bit in range(8) if image[8 * bit + 4, 8, 1] > 128)


def write_footage(path, images, rate=10):
    """Without the mark of a drawing."""
    with video_writer(path, rate, overwrite=False) as add:
        for image in images:
            add(image)
    path.write_bytes(path.read_bytes().replace(b"rumex: drawing", bytes(14)))


def test_a_phones_video_is_upright_in_colour_and_timed():
    frames, images = zip(*decoded(read_frames([PHONE])), strict=True)
    assert list(map(number_in, images)) == list(range(200))
    assert images[0].shape == (64, 32, 3)
    np.testing.assert_allclose(images[0][32, 24], (200, 40, 30), atol=6)
    seconds = [frames[number].stamp / 1e9 for number in (0, 30, 100, 199)]
    assert seconds == pytest.approx([0, 1, 10 / 3, 10 / 3 + 9.9])
    assert number_in(pickle.loads(pickle.dumps(frames[150])).image()) == 150


@given(st.lists(st.integers(0, 199), max_size=8))
def test_frames_are_the_same_in_any_order(numbers):
    frames = list(read_frames([PHONE]))
    assert [number_in(frames[number].image()) for number in numbers] == numbers


@pytest.mark.parametrize("name", ["a.mp4", "a é.MOV", "100%d.avi", "a:b.mkv"])
def test_each_container_is_written_and_read_and_our_drawings_are_left_out(tmp_path, name):
    greys = [np.full((63, 95, 3), grey, np.uint8) for grey in (200, 50, 120)]
    write_footage(tmp_path / name, greys)
    with video_writer(drawn := tmp_path / f"drawn {name}", 10, overwrite=False) as add:
        add(greys[0])
        add(texture(0, (30, 200)))
    field = Field.open([tmp_path])
    assert [frame.image()[30, 40, 1] for frame in field] == pytest.approx([200, 50, 120], abs=6)
    assert field.recordings[0].seconds == pytest.approx(0.2)
    assert [frame.image().shape for frame in read_frames([drawn])] == [(64, 96, 3)] * 2


@pytest.mark.parametrize("name", ["cut.mkv", "cut.avi"])
def test_a_cut_video_gives_what_it_holds(tmp_path, caplog, name):
    write_footage(path := tmp_path / name, map(texture, range(60)))
    os.truncate(path, path.stat().st_size // 2)
    assert 15 < len(list(decoded(read_frames([path])))) < 40
    assert "s of 6.0 s; it may be cut" in caplog.text


def test_a_cut_mp4_with_its_index_first_is_reported(tmp_path, caplog):
    (path := tmp_path / "cut.mov").write_bytes(with_index_first(PHONE.read_bytes())[:-1000])
    numbers = [number_in(image) for _, image in decoded(read_frames([path]))]
    assert 100 < len(numbers) < 200 and numbers[:100] == list(range(100))
    assert "it may be cut" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("length", [8000, 40_000])
def test_frames_after_damage_are_read_and_the_loss_is_reported(tmp_path, caplog, name, length):
    write_footage(path := tmp_path / name, (texture(seed, (64, 64)) for seed in range(120)))
    last = list(read_frames([path]))[-1].image()
    assert not caplog.text
    data = bytearray(path.read_bytes())
    start = len(data) // 4
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    frames, images = zip(*decoded(read_frames([path])), strict=True)
    assert 120 * (1 - length / len(data)) - 26 < len(frames) < 120
    assert "damaged" in caplog.text
    for number in len(frames) - 3, 5, len(frames) - 1:
        np.testing.assert_array_equal(frames[number].image(), images[number])
    np.testing.assert_array_equal(images[-1], last)


@pytest.mark.parametrize("start", [0.0, 0.3])
def test_damaged_h264_keeps_its_stamps(tmp_path, caplog, start):
    data = bytearray(PHONE.read_bytes())
    first = data.index(b"mdat") + 4
    place = first + int(start * (data.index(b"moov") - first))
    data[place : place + 200] = bytes(200)
    (path := tmp_path / "a.mov").write_bytes(data)
    frames = list(read_frames([path]))
    assert len(list(decoded(frames))) == len(frames) > 100
    assert "seems damaged" in caplog.text
    assert [number_in(frames[n].image()) for n in (-1, -20, -2)] == [199, 180, 198]
    assert frames[-1].stamp / 1e9 == pytest.approx(10 / 3 + 9.9)


@pytest.mark.parametrize(
    ("edits", "numbers"),
    [
        ([(0.1, 14)], range(3, 200)),
        ([(1, 14)], range(30, 200)),
        ([(0, 2)], range(60)),
        ([(None, 1), (3, 5 + 1 / 3)], range(90, 150)),
        ([(0, 1), (2.5, 0.5)], [*range(30), *range(75, 90)]),
    ],
)
def test_an_edit_list_chooses_the_frames_and_is_no_damage(tmp_path, caplog, edits, numbers):
    (path := tmp_path / "a.mov").write_bytes(with_edits(PHONE.read_bytes(), edits))
    frames, images = zip(*decoded(field := Field.open([path])), strict=True)
    assert list(map(number_in, images)) == list(numbers)
    assert len(field) == len(numbers) and not caplog.text
    assert number_in(frames[5].image()) == numbers[5]
    assert [frames[n].stamp / 1e9 for n in (0, 6)] == pytest.approx([0, 0.2])
    assert field.recordings[0].seconds == pytest.approx(frames[-1].stamp / 1e9)


@pytest.mark.parametrize(
    ("codes", "stored", "shown"),
    [
        ((1, 1, 1), (60, 200, 40), (51, 177, 34)),
        ((9, 18, 9), (120, 150, 90), (119, 158, 93)),
        ((9, 16, 9), (110, 125, 90), (103, 162, 68)),
    ],
    ids=["HD", "HLG", "PQ"],
)
def test_colours_are_the_same_with_every_opencv(tmp_path, codes, stored, shown):
    """`stored` is the colour if read as BT.601, and `shown` is what FFmpeg 8 makes of it."""
    write_footage(path := tmp_path / "a.mp4", [np.full((32, 32, 3), stored, np.uint8)])
    path.write_bytes(with_colours(path.read_bytes(), codes))
    (frame,) = read_frames([path])
    np.testing.assert_allclose(frame.image()[16, 16].astype(int), shown, atol=8)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not an MP4"),
        (b"ffconcat version 1.0\nfile phone.mov\n", "is not an MP4"),
        (PHONE.read_bytes()[:2000], "copy it again"),
    ],
    ids=["empty", "playlist", "cut"],
)
def test_what_is_no_video_is_named_and_does_not_stop_its_folder(tmp_path, caplog, content, cause):
    shutil.copy(PHONE, tmp_path)
    (tmp_path / "bad.mp4").write_bytes(content)
    with pytest.raises(RumexError, match=cause):
        Field.open([tmp_path / "bad.mp4"])
    assert len(Field.open([tmp_path])) == 200
    assert "bad.mp4" in caplog.text


def test_a_name_that_opencv_would_crash_on_is_refused(tmp_path):
    shutil.copy(PHONE, tmp_path / os.fsdecode(b"\xe9.mov"))
    with pytest.raises(RumexError, match="Rename"):
        Field.open([tmp_path])


def test_the_commands_read_and_write_video(rumex, tmp_path):
    def run(*words, **options):
        return rumex(*words, "--model", "model", cwd=tmp_path, **options).stderr

    write_spot_model(tmp_path / "model", threshold=0.9)
    images = [texture(seed, (128, 128)) // 2 for seed in range(4)]
    for image in images[:3]:
        image[36:44, 96:104] = 255
    write_footage(tmp_path / "field" / "walk.mp4", images, rate=25)
    outputs = "--draw", "field/out.mp4", "--json", "found.jsonl", "--cvat", "labels.xml"
    assert "Frames: 4. Sightings of leaves: 3" in run("detect", "field", *outputs)
    stamps = [result.stamp for result in read_results(tmp_path / "found.jsonl")]
    assert stamps == [0, 40_000_000, 80_000_000, 120_000_000]
    assert (tmp_path / "labels_images" / "walk.mp4_000003.jpg").is_file()
    drawn = list(read_frames([tmp_path / "field" / "out.mp4"]))
    assert [frame.stamp for frame in drawn] == stamps
    changes = [np.abs(f.image() - i.astype(int)).max() for f, i in zip(drawn, images, strict=True)]
    assert min(changes[:3]) > 100 > changes[3]
    assert "Chose 4 of 4 frames" in run("extract", "field", "--out", "frames")
    words = "detect", "field", "--overwrite", "--draw"
    assert "is an input" in run(*words, "field/walk.mp4", status=2)
    write_photo(tmp_path / "field" / "photo.png", texture(9, (128, 128)))
    assert "room" in run(*words, "full.mp4", preexec_fn=with_files_up_to(2000), status=2)
    assert not (tmp_path / "full.mp4").exists()
