import shutil
import tempfile
from functools import partial

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType
from rosbags.highlevel import AnyReader
from support.bags import SECOND, texture, write_mcap, write_pictures, write_ros1, write_rosbag2

from rumex_perception.errors import RumexError
from rumex_perception.recordings import Field, decoded, read_frames
from rumex_perception.recordings.bag import chunked
from rumex_perception.recordings.bag.writer import FIRST_STAMP, write_bag

IMAGES = [texture(seed, (32, 24)) for seed in range(12)]
COLOR = ("rgb8", IMAGES)
DEPTH = ("16UC1", [np.ones((4, 4), np.uint16)])
INFRARED = ("mono8", [np.ones((4, 4), np.uint8)])


def assert_holds(path, images, topics=()):
    frames = list(read_frames([path], topics))
    assert len(frames) == len(images)
    for frame, image in reversed(list(zip(frames, images, strict=True))):
        np.testing.assert_array_equal(frame.image(), image)
    return frames


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compression", ["none", "file", "message"])
def test_rosbag2_as_folder_file_or_without_metadata(tmp_path, caplog, storage, compression):
    bag = write_rosbag2(tmp_path / "bag", {"/camera": COLOR}, storage, compression)
    bag = bag.rename(tmp_path / "Skævinge #1? 100%")
    frames = assert_holds(bag, IMAGES)
    assert [frame.stamp for frame in frames] == [i * SECOND for i in range(1, 13)]
    assert frames[0].source == bag.name
    (bag / "metadata.yaml").unlink()
    assert_holds(bag, IMAGES)
    assert_holds(next(bag.iterdir()), IMAGES)
    assert not caplog.text


@pytest.mark.parametrize(
    "write",
    [
        *(partial(write_mcap, compression=c, chunk_size=6000) for c in CompressionType),
        partial(write_mcap, use_chunking=False),
        partial(write_mcap, index_types=IndexType.NONE, chunk_size=6000),
        *(partial(write_ros1, compression=c, chunk_size=6000) for c in (None, "lz4", "bz2")),
        partial(write_ros1, appended=b"\x6f\x12\x83\x39"),  # the RealSense SDK's depth unit
    ],
)
def test_single_files_are_known_by_their_content(tmp_path, caplog, write):
    frames = assert_holds(write(tmp_path / "recording", IMAGES), IMAGES)
    assert frames[3].stamp == 4 * SECOND
    assert not caplog.text


def test_a_split_bag_plays_in_order(tmp_path):
    for part, image in enumerate(IMAGES):
        write_mcap(tmp_path / f"drive_{part}.mcap", [image])
    assert [frame.number for frame in assert_holds(tmp_path, IMAGES)] == list(range(12))


def test_a_missing_part_is_named(tmp_path, caplog):
    write_mcap(tmp_path / "drive_0.mcap", IMAGES[:2])
    (tmp_path / "metadata.yaml").write_text(
        "rosbag2_bagfile_information:\n"
        "  {message_count: 9, relative_file_paths: [drive_0.mcap, drive_1.mcap]}"
    )
    assert_holds(tmp_path, IMAGES[:2])
    assert "4 of the 9 messages" in caplog.text and "drive_1.mcap" in caplog.text


@pytest.mark.parametrize("metadata", [None, "[" * 5000])
def test_a_missing_middle_part_is_named_without_metadata(tmp_path, caplog, metadata):
    for part, image in zip((0, 2), IMAGES, strict=False):
        write_mcap(tmp_path / f"drive_{part}.mcap", [image])
    if metadata:
        (tmp_path / "metadata.yaml").write_text(metadata)
    assert_holds(tmp_path, IMAGES[:2])
    assert "lacks drive_1.mcap" in caplog.text


def test_an_unpacked_copy_does_not_double_the_frames(tmp_path):
    packed = write_rosbag2(tmp_path / "a" / "bag", {"/camera": COLOR}, "sqlite3", "file")
    plain = write_rosbag2(tmp_path / "b" / "bag", {"/camera": COLOR}, "sqlite3")
    shutil.copy(plain / "bag.db3", packed)
    assert_holds(packed, IMAGES)


def test_unpacked_files_go_with_their_last_frame(tmp_path, monkeypatch):
    bag = write_rosbag2(tmp_path / "bag", {"/camera": COLOR}, "sqlite3", "file")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frames = list(read_frames([bag]))
    assert list(tmp_path.glob("rumex-*/bag.db3"))
    del frames
    assert not list(tmp_path.glob("rumex-*"))


@pytest.mark.parametrize("write", [write_mcap, write_ros1])
def test_listing_frames_reads_only_the_first(tmp_path, write):
    path = write(tmp_path / "bag", IMAGES, chunk_size=1000)
    chunked._content.cache_clear()
    assert len(list(read_frames([path]))) == 12
    assert chunked._content.cache_info().misses <= 5


def test_colour_is_chosen_over_depth_infrared_and_silent_topics(tmp_path):
    topics = {"/depth": DEPTH, "/infra": INFRARED, "/silent": ("rgb8", []), "/camera": COLOR}
    bag = write_rosbag2(tmp_path / "bag", topics)
    assert_holds(bag, IMAGES)
    assert_holds(bag, [np.ones((4, 4, 3))], topics=["infra"])


@pytest.mark.parametrize(
    ("topics", "wanted", "cause"),
    [
        (
            {"/infra1": INFRARED, "/infra2": INFRARED},
            [],
            r"--topic:\n  /infra1 \(mono8, grey; frames: 1\)\n  /infra2",
        ),
        ({"/front": COLOR}, ["/frnt"], r"no images on /frnt.*\n  /front"),
        ({"/depth": DEPTH}, [], "only depth"),
    ],
)
def test_without_one_clear_topic_the_candidates_are_listed(tmp_path, topics, wanted, cause):
    with pytest.raises(RumexError, match=cause):
        read_frames([write_rosbag2(tmp_path / "bag", topics)], wanted)


def test_grey_is_known_by_its_pixels_and_used_only_with_a_warning(tmp_path, caplog):
    grey = ("rgb8", [image[..., [1, 1, 1]] for image in IMAGES])
    starting = [np.zeros_like(IMAGES[0]), *IMAGES]
    assert_holds(write_rosbag2(tmp_path / "a", {"/ir": grey, "/eye": ("rgb8", starting)}), starting)
    assert not caplog.text
    assert_holds(write_rosbag2(tmp_path / "b", {"/ir": grey, "/depth": DEPTH}), grey[1])
    assert "no colour, only grey on /ir" in caplog.text


def test_unreadable_colour_is_not_replaced_by_infrared(tmp_path, caplog):
    topics = {"/eye\x1b[2J": ("8UC3", IMAGES), "/infra": INFRARED}
    with pytest.raises(RumexError, match=r"can't be read.*\n  /eye\\x1b\[2J \(8UC3, unreadable"):
        read_frames([write_rosbag2(tmp_path / "a", topics)])
    assert_holds(write_rosbag2(tmp_path / "b", topics | {"/camera": COLOR}), IMAGES)
    assert "These can't be read" in caplog.text


def test_video_is_named_and_infrared_needs_asking_for(shared):
    bag = shared / "data/inputs/video_and_infrared"
    with pytest.raises(
        RumexError, match=r"can't be read.*\n  /camera/color/stream .*CompressedVideo"
    ):
        read_frames([bag])
    assert len(list(decoded(read_frames([bag], ["/camera/infra1/image"])))) == 3


@pytest.mark.parametrize("name", ["2_54.bag", "2_59.db3", "2_59_zstd.db3"])
def test_the_realsense_sdks_yuyv_recordings(shared, name):
    frames = decoded(read_frames([shared / "data/inputs" / f"yuyv_sdk_{name}"]))
    halves = [image[24, [8, 56]] for _, image in frames]
    np.testing.assert_allclose(halves, [[(200, 40, 30), (40, 160, 50)]] * 3, atol=3)


def test_a_folder_of_bags_and_photos(tmp_path, caplog):
    write_rosbag2(tmp_path / "drive", {"/camera": COLOR})
    write_rosbag2(tmp_path / "logs", {"/depth": DEPTH})
    write_ros1(tmp_path / "old.bag", IMAGES[:1])
    field = Field.open([tmp_path])
    assert [frame.source for frame in field] == ["old.bag"] + ["drive"] * 12
    assert len(field) == 13
    assert "logs holds only depth" in caplog.text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("compressed", [False, True])
def test_written_bags_are_read_back_by_us_and_by_rosbags(tmp_path, storage, compressed):
    bag = tmp_path / "bag"
    write_pictures(bag, iter(IMAGES), storage, topic="/eye", rate=4, compressed=compressed)
    for number, (frame, image) in enumerate(zip(read_frames([bag]), IMAGES, strict=True)):
        assert frame.stamp == FIRST_STAMP + number * SECOND // 4
        assert np.abs(frame.image().astype(int) - image).mean() <= (6 if compressed else 0)
    with AnyReader([bag]) as reader:
        assert [connection.topic for connection, _, _ in reader.messages()] == ["/eye"] * 12
    with pytest.raises(RumexError, match="is not empty"):
        write_bag(bag, IMAGES)


@pytest.mark.parametrize(
    ("name", "shape", "stamp"),
    [
        ("realsense_sdk", (480, 640, 3), 360713523000),
        ("ros1_fiducials", (960, 1280, 3), 1491682360314066469),
    ],
)
def test_real_bags_with_images(shared, name, shape, stamp):
    ((frame, image),) = decoded(read_frames([shared / "data/bags" / name]))
    assert (image.shape, frame.stamp) == (shape, stamp)
    assert image.std() > 10


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("ros1_foxglove/example-bz2.bag", "no images: its 8647 messages"),
        ("ros1_foxglove/example-lz4.bag", "no images: its 8647 messages"),
        ("ros1_foxglove/no-messages.bag", "no messages"),
        ("rosbag2/mcap/multiple_files", "no images: its 3177 messages"),
        ("rosbag2/mcap/talker", "no images: its 20 messages"),
        ("rosbag2/mcap/wbag", "no images: its 6074 messages"),
        ("rosbag2/sqlite3/empty_bag", "no messages"),
        ("rosbag2/sqlite3/multiple_files", "no images: its 3177 messages"),
        ("rosbag2/sqlite3/talker", "no images: its 20 messages"),
        ("rosbag2/sqlite3/wbag", "no images: its 6074 messages"),
        ("rosbag2/zstd/compressed_bag", "no messages"),
        ("rosbag2/zstd/file_compression", "no images: its 775 messages"),
        ("rosbags_rs_generated/test_bag_mcap", "colour that can't be read"),
        ("rosbags_rs_generated/test_bag_sqlite3", "colour that can't be read"),
    ],
)
def test_real_bags_without_images_name_the_cause(shared, name, cause):
    with pytest.raises(RumexError, match=cause) as raised:
        read_frames([shared / "data/bags" / name])
    assert "lost" not in str(raised.value)


@pytest.mark.parametrize("bag", ["test_bag_mcap", "test_bag_sqlite3"])
@pytest.mark.parametrize(
    ("topic", "cause"), [("image", "bytes"), ("compressed_image", "'jpeg' frame")]
)
def test_payloads_that_are_not_pictures(shared, bag, topic, cause):
    path = shared / "data/bags/rosbags_rs_generated" / bag
    with pytest.raises(RumexError, match=f"None of 2 frames is readable.*{cause}"):
        list(decoded(read_frames([path], [f"/test/sensor_msgs/{topic}"])))
