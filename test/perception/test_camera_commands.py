"""The commands and the choice of frames, on bags with several cameras."""

import json
from collections import Counter

import cv2
import numpy as np
import pytest
from support.bags import texture
from support.camera_bags import CameraTopic, write_cameras
from support.models import write_spot_model

from rumex_perception.imaging.photos import read_photo, write_photo
from rumex_perception.keyframes.selection import choose_frames
from rumex_perception.recordings import Field

SIZES = {"/left": (128, 96), "/middle": (128, 96), "/right": (192, 128)}


def textures(first, count, size=(96, 64)):
    return [texture(seed, size) for seed in range(first, first + count)]


@pytest.fixture
def run(rumex, tmp_path):
    """Runs a command beside a bag in which each of three cameras has four frames."""
    write_spot_model(tmp_path / "model", threshold=0.9)
    topics = {
        name: CameraTopic(textures(10 * number, 4, size), name)
        for number, (name, size) in enumerate(SIZES.items())
    }
    write_cameras(tmp_path / "drive", topics)
    return lambda *words, **options: rumex(*words, "--model", "model", cwd=tmp_path, **options)


@pytest.mark.parametrize("named", [[], ["/left", "/right"]])
def test_detect_keeps_the_cameras_apart_in_every_output(run, tmp_path, named):
    options = [word for name in named for word in ("--topic", name)]
    run("detect", "drive", *options, "--json", "found", "--draw", "drawn", "--cvat", "labels.xml")
    lines = map(json.loads, (tmp_path / "found").read_text().splitlines())
    cameras = named or list(SIZES)
    assert Counter(line["source"] for line in lines) == {f"drive:{name}": 4 for name in cameras}
    for folder in "drawn", "labels_images":
        sizes = {f.name: read_photo(f).shape[1::-1] for f in (tmp_path / folder).iterdir()}
        assert sizes == {
            f"drive_{name[1:]}_00000{n}.jpg": SIZES[name] for name in cameras for n in range(4)
        }


def test_a_video_shows_the_cameras_side_by_side_in_real_time(run, tmp_path):
    def red(level, size):
        return np.full((*size[::-1], 3), (level, 0, 0), np.uint8)

    fast = CameraTopic([red(40 + 20 * n, (160, 120)) for n in range(8)], "fast", rate=6)
    slow = CameraTopic([red(200 - 40 * n, (80, 80)) for n in range(4)], "slow", rate=3)
    write_cameras(tmp_path / "pair", {"/a": fast, "/b": slow})
    write_photo(tmp_path / "photo.png", red(100, (320, 120)))
    run("detect", "pair", "photo.png", "--draw", "drawn.mp4")
    video = Field.open([tmp_path / "drawn.mp4"])
    images = [frame.image() for frame in video]
    assert images[0].shape == (120, 320, 3)
    expected = [*((40 + 20 * n, 200 - 40 * (n // 2)) for n in range(8)), (100, 100)]
    np.testing.assert_allclose([image[40, [80, 240], 0] for image in images], expected, atol=8)
    assert video.recordings[0].seconds == pytest.approx(8 / 6, abs=0.01)


def test_extract_writes_frames_of_every_camera(run, tmp_path):
    said = run("extract", "drive", "--out", "frames", "--count", 6).stderr
    cameras = Counter(file.name.split("_")[1] for file in (tmp_path / "frames").iterdir())
    assert cameras == {"left": 2, "middle": 2, "right": 2}
    assert "By camera: 2 of /left, 2 of /middle, 2 of /right." in said


def test_benchmark_names_every_size_that_it_timed(run):
    assert "128x96 and 192x128 frames" in run("benchmark", "drive", "--repeats", 3).stdout


@pytest.mark.parametrize(
    "words", [["benchmark"], ["evaluate", "labels"], ["train", "--out", "new"]], ids=str
)
def test_a_topic_that_could_not_apply_is_refused(run, words):
    assert "--topic" in run(*words, "--topic", "/left", status=2).stderr


def test_a_softer_camera_gets_its_share_of_the_frames(tmp_path):
    soft = [cv2.GaussianBlur(image, None, 2) for image in textures(100, 40)]
    topics = {"/sharp": CameraTopic(textures(0, 40), "a"), "/soft": CameraTopic(soft, "b")}
    frames = choose_frames(Field.open([write_cameras(tmp_path / "drive", topics)]), 20)
    for name in topics:
        assert [frame.number // 4 for frame in frames if frame.camera == name] == list(range(10))
    assert [frame.stamp for frame in frames] == sorted(frame.stamp for frame in frames)


def test_each_camera_is_sampled_three_times_a_second_whatever_its_rate(tmp_path):
    small, large = texture(0, (16, 16)), texture(1, (24, 24))
    topics = {"/a": CameraTopic([small] * 1801, "a", 30), "/b": CameraTopic([large] * 361, "b", 6)}
    field, sides = Field.open([write_cameras(tmp_path / "drive", topics)]), []
    choose_frames(field, 100, observe=lambda image: sides.append(len(image)))
    assert Counter(sides) == {16: 180, 24: 180}


def test_a_covered_camera_is_named_and_the_others_fill_the_count(tmp_path, caplog):
    black = [np.zeros((64, 96, 3), np.uint8)] * 12
    topics = {"/open": CameraTopic(textures(0, 12), "a"), "/covered": CameraTopic(black, "b")}
    assert len(choose_frames(Field.open([write_cameras(tmp_path / "drive", topics)]), 10)) == 10
    assert "/covered gave no usable frame" in caplog.text
