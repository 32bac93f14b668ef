import tracemalloc

import cv2
import numpy as np
import pytest
from support.bags import texture
from support.models import write_spot_model

from rumex_perception import parallel
from rumex_perception.detector import Detector
from rumex_perception.imaging.region import Region
from rumex_perception.keyframes.selection import NoUsableFrames, choose_frames
from rumex_perception.recordings import Field, read_frames
from rumex_perception.recordings.bag.writer import write_bag


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """Sees a leaf wherever there is something white."""
    model = write_spot_model(tmp_path_factory.mktemp("model"), threshold=0.9)
    return Detector.open(model, backend="cpu", threads=1)


@pytest.fixture
def choose(tmp_path):
    def run(images, count, rate=3, **options):
        write_bag(tmp_path / "bag", images, rate=rate)
        return choose_frames(Field.open([tmp_path / "bag"]), count, **options)

    return run


def with_plant(image):
    return cv2.rectangle(image.copy(), (10, 10), (16, 16), (255, 255, 255), cv2.FILLED)


def numbers(frames):
    return [frame.number for frame in frames]


def test_frames_span_the_recording_in_order(choose):
    frames = choose(map(texture, range(100)), 10)
    assert [frame.number // 10 for frame in frames] == list(range(10))
    for frame in frames:
        assert frame.index == frame.number
        np.testing.assert_array_equal(frame.image(), texture(frame.number))


def test_a_parked_robot_gives_one_frame(choose):
    rng = np.random.default_rng(0)
    parked = [
        (texture(1000) * rng.uniform(0.6, 1.3) + rng.uniform(0, 12, (64, 96, 3))).astype(np.uint8)
        for _ in range(180)
    ]
    frames = choose([*map(texture, range(10)), *parked, *map(texture, range(10, 20))], 40)
    assert sum(10 <= frame.number < 190 for frame in frames) == 1
    assert len(frames) == 21


def test_a_bag_of_90_percent_grass_gives_mostly_plants(choose, detector):
    images = [with_plant(texture(i)) if i % 50 < 5 else texture(i) for i in range(300)]
    frames = choose(images, 20, detector=detector)
    assert sum(frame.number % 50 < 5 for frame in frames) == 18
    assert sum(not frame.leaves for frame in frames) == 2
    assert {frame.number // 50 for frame in frames if frame.leaves} == set(range(6))


def test_grass_does_not_make_up_for_too_few_plants(choose, detector):
    images = [with_plant(texture(i)) if i % 10 == 0 else texture(i) for i in range(300)]
    frames = choose(images, 200, detector=detector)
    assert (sum(frame.leaves for frame in frames), len(frames)) == (30, 38)


def test_smooth_leaves_among_fine_grass_are_not_taken_for_blur(choose, detector):
    images = [texture(i) for i in range(40)]
    images[::10] = [with_plant(cv2.blur(image, (3, 3))) for image in images[::10]]
    assert {0, 10, 20, 30} <= set(numbers(choose(images, 10, detector=detector)))


def test_without_any_leaves_the_whole_recording_is_used(choose, detector, caplog):
    assert len(choose(map(texture, range(30)), 10, detector=detector)) == 10
    assert "saw no leaves" in caplog.text


def test_blurred_dark_and_burnt_frames_are_passed_over(choose):
    spoilers = [
        lambda image: image,
        lambda image: cv2.blur(image, (9, 1)),
        lambda image: image,
        lambda image: cv2.GaussianBlur(image, None, 2),
        lambda image: image // 16,
        lambda image: cv2.convertScaleAbs(image, alpha=10),
    ]
    frames = choose([spoilers[i % 6](texture(i)) for i in range(60)], 60)
    assert numbers(frames) == [i for i in range(60) if i % 6 in (0, 2)]


def test_real_frames_are_all_kept_and_their_blurred_twins_are_not(shared, choose):
    real = [frame.image() for frame in read_frames([shared / "data/field"])]
    blurred = [cv2.blur(image[::-1], (1, 21)) for image in real[:6]]
    assert numbers(choose(real[:12] + blurred + real[12:], 200)) == [*range(12), *range(18, 30)]


def test_only_the_region_is_judged_but_whole_frames_come_back(choose, detector):
    images = [np.hstack([with_plant(texture(i)), texture(1000)]) for i in range(10)]
    (frame,) = choose(images, 10, region=Region(0.5, 0, 0.5, 1), detector=detector)
    assert frame.leaves == 0
    assert frame.image().shape == (64, 192, 3)


@pytest.mark.parametrize("level", [0, 40, 255])
def test_a_covered_lens_is_named(choose, level):
    with pytest.raises(NoUsableFrames, match="All 5 frames"):
        choose([np.full((64, 96, 3), level, np.uint8)] * 5, 5)


def test_at_camera_rate_only_three_frames_a_second_are_decoded(choose):
    looked = []
    images = [texture(0, (16, 16))] * 3300
    choose(images, 100, rate=30, progress=lambda done, total: looked.append(done))
    assert looked[-1] == 330


def test_memory_is_flat_in_the_length_of_the_bag(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 1)  # or the peak depends on timing
    images, peaks = [texture(i, (64, 64)) for i in range(20)], []
    for repeats in (25, 250):  # even the shorter bag has more chunks than are cached
        write_bag(tmp_path / str(repeats), images * repeats)
        tracemalloc.start()
        assert len(choose_frames(Field.open([tmp_path / str(repeats)]), 5)) == 5
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
