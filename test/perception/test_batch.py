import threading
from itertools import count, islice

import numpy as np
import pytest
from PIL import ExifTags, Image
from support.bags import texture, write_pictures
from support.models import write_spot_model

from rumex_perception import parallel
from rumex_perception.batch import detect_frames
from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import BadImage
from rumex_perception.imaging.region import Region
from rumex_perception.recordings import read_frames
from rumex_perception.recordings.bag.writer import FIRST_STAMP


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 3)


@pytest.fixture
def model(tmp_path):
    return write_spot_model(tmp_path / "model", threshold=0.7)


def spotted(left, size=(256, 256)):
    image = texture(left, size) // 3
    image[80:88, left : left + 8] = 255
    return image


def test_results_keep_their_order_and_little_is_taken_ahead():
    third_done, numbers = threading.Event(), count()

    def work(number):
        if number == 2:
            third_done.set()
        return number if third_done.wait(10) else None

    assert list(islice(parallel.ordered_map(work, numbers), 20)) == list(range(20))
    assert next(numbers) < 30


@pytest.mark.parametrize(
    ("size", "region", "orientation", "factor"),
    [
        ((256, 256), None, 1, 4),
        ((1024, 1024), None, 1, 8),
        ((256, 512), Region(0, 0, 1, 0.5), 6, 8),
        ((258, 256), None, 3, 2),
        ((257, 256), None, 1, 1),
        ((256, 256), Region(0.25, 0.25, 0.25, 0.25), 1, 1),
    ],
)
def test_a_reduced_jpeg_gives_the_leaves_of_the_whole(
    tmp_path, model, size, region, orientation, factor
):
    image = np.zeros((*size[::-1], 3), np.uint8)
    image[96:112, 96:112] = 235
    image[100:104, 100:104] = 255
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(image).save(tmp_path / "a.jpg", quality=100, exif=exif)
    detector = Detector.open(model, region=region)
    (found,) = detect_frames(detector, read_frames([tmp_path / "a.jpg"]))
    whole = detector.detect(found.image)
    assert found.picture.factor == factor
    assert found.picture.size == found.image.shape[1::-1]
    assert len(whole) == 1
    np.testing.assert_allclose(found.reported.leaves.keypoints, whole.keypoints, atol=1e-6)
    np.testing.assert_allclose(found.reported.leaves.score, whole.score, atol=0.01)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_each_frame_of_a_bag_keeps_its_own_stamp_and_leaves(tmp_path, model, storage):
    lefts = range(8, 248, 8)
    write_pictures(tmp_path / "bag", map(spotted, lefts), storage, rate=1, compressed=True)
    found = list(detect_frames(Detector.open(model), read_frames([tmp_path / "bag"])))
    assert {each.picture.factor for each in found} == {4}
    assert [(each.stamp - FIRST_STAMP) / 1e9 for each in found] == list(range(30))
    centres = [each.reported.leaves.center[0, 0] for each in found]
    assert centres == pytest.approx([left + 4 for left in lefts], abs=2)


def test_an_unreadable_frame_is_skipped_unless_every_one_must_count(tmp_path, model, caplog):
    (photos := tmp_path / "photos").mkdir()
    Image.fromarray(spotted(8)).save(photos / "a.jpg")
    (photos / "b.jpg").write_bytes((photos / "a.jpg").read_bytes()[:900])
    detector = Detector.open(model)
    assert len(list(detect_frames(detector, read_frames([photos])))) == 1
    assert "Skipped 1 of 2" in caplog.text
    with pytest.raises(BadImage, match=r"b\.jpg"):
        list(detect_frames(detector, read_frames([photos]), skip_unreadable=False))
