"""Which topics of a bag are read as cameras, and how their frames come out."""

import logging

import numpy as np
import pytest
from support.bags import texture, write_mcap
from support.camera_bags import CameraTopic, write_cameras

from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import write_photo
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.chunked import ChunkedStorage
from rumex_perception.recordings.frames import FileNames

LEFT = CameraTopic([texture(seed, (32, 24)) for seed in range(12)], "left")
RIGHT = CameraTopic([texture(seed, (48, 32)) for seed in range(100, 112)], "right")
DEPTH = CameraTopic([np.ones((4, 4), np.uint16)], "left", encoding="16UC1")
INFRARED = CameraTopic([np.ones((4, 4), np.uint8)], "infra", encoding="mono8")


def compressed(topic):
    return topic._replace(encoding="png")


def thinned(topic):
    return topic._replace(images=topic.images[::3], rate=topic.rate / 3)


def topics_of(paths, topics=()):
    return [(bag.source, bag.topic) for bag in Field.open(paths, topics).bags]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("by_topic", [False, True])
def test_cameras_are_interleaved_in_order_of_time(tmp_path, storage, by_topic):
    topics = {"/right/image": RIGHT._replace(rate=2), "/left/image": LEFT}
    field = Field.open([write_cameras(tmp_path / "drive", topics, storage, by_topic)])
    assert [(bag.topic, bag.frame_count) for bag in field.bags] == [(n, 12) for n in sorted(topics)]
    frames = list(field)
    assert len(frames) == len(field) == len({(f.camera, f.number) for f in frames}) == 24
    assert [frame.stamp for frame in frames] == sorted(frame.stamp for frame in frames)
    for frame in frames:
        np.testing.assert_array_equal(frame.image(), topics[frame.camera].images[frame.number])


def test_the_files_are_walked_once_for_all_cameras(tmp_path, monkeypatch):
    topics = {f"/camera_{n}/image": LEFT._replace(frame_id=str(n)) for n in range(4)}
    field, walks = Field.open([write_cameras(tmp_path / "drive", topics)]), []
    messages = ChunkedStorage.messages
    monkeypatch.setattr(ChunkedStorage, "messages", lambda self: walks.append(1) or messages(self))
    assert (len(list(field)), len(walks)) == (48, 1)


def test_names_tell_the_camera_only_where_there_are_several(tmp_path):
    bag = write_cameras(tmp_path / "drive", {"/left/image": LEFT, "/../right": RIGHT})
    names = list(map(FileNames(".png"), Field.open([bag])))
    assert names[:2] == ["drive_right_000000.png", "drive_left_image_000000.png"]
    assert {frame.origin for frame in Field.open([bag])} == {"drive:/left/image", "drive:/../right"}
    first = next(iter(Field.open([bag], ["/left/image"])))
    assert (FileNames(".png")(first), first.origin) == ("drive_000000.png", "drive")


@pytest.mark.parametrize(
    ("used", "unused"),
    [
        pytest.param(
            {"/l/image_raw": LEFT, "/r/image_raw/compressed": compressed(RIGHT)},
            {"/l/image_raw/compressed": compressed(LEFT)},
            id="raw before compressed",
        ),
        pytest.param(
            {"/camera_0/color/image": LEFT, "/camera_1/color/image": RIGHT},
            {"/camera_0/color/compressed": compressed(LEFT)},
            id="Clearpath's names",
        ),
        pytest.param(
            {"/l/image/compressed": compressed(LEFT)},
            {"/l/image": thinned(LEFT)},
            id="raw that lost most frames",
        ),
        pytest.param(
            {"/l/image": LEFT._replace(images=LEFT.images[1:])},
            {"/l/image/compressed": compressed(LEFT)},
            id="raw that lost one frame",
        ),
        pytest.param(
            {"/l/image_raw/compressed": compressed(LEFT)},
            {"/l/image_rect_color": LEFT},
            id="rectified",
        ),
        pytest.param(
            {"/a200/camera/image": LEFT},
            {"/a200/rumex_record/image": thinned(LEFT)},
            id="the thinned copy",
        ),
        pytest.param(
            {"/a200/r/image": RIGHT, "/a200/rumex_record/left/image": thinned(LEFT)},
            {"/a200/rumex_record/right/image": RIGHT},
            id="a copy whose original was not recorded",
        ),
        pytest.param(
            {"/front_record/image": thinned(LEFT)},
            {"/l/image": LEFT._replace(images=LEFT.images[:1])},
            id="a copy that outlasts its original",
        ),
        pytest.param(
            {"/depth_camera/image": LEFT, "/depth/color/image": RIGHT},
            {
                "/rumex_detector/overlay": LEFT,
                "/rumex_detector/left/overlay/compressed": compressed(LEFT),
                "/camera/depth/image_rect_raw": LEFT,
                "/camera/infra1/image_rect_raw": LEFT,
                "/z": DEPTH,
                "/night": INFRARED,
            },
            id="overlays, depth and infrared, in false colours too",
        ),
    ],
)
def test_each_camera_is_read_on_one_topic(tmp_path, caplog, used, unused):
    bag = write_cameras(tmp_path / "drive", unused | used)
    assert topics_of([bag]) == [("drive", name) for name in sorted(used)]
    assert not caplog.text


def test_the_topics_used_and_passed_over_are_named(tmp_path, caplog):
    topics = {"/l/image": LEFT, "/l/image/compressed": compressed(LEFT), "/r/image": RIGHT}
    with caplog.at_level(logging.INFO):
        Field.open([write_cameras(tmp_path / "drive", topics)])
    used, unused = caplog.text.split("Not used")
    assert "/l/image (" in used and "/r/image (" in used and "/l/image/compressed" in unused


def test_cameras_that_share_a_frame_id_are_all_read_with_a_warning(tmp_path, caplog):
    topics = {"/front": LEFT, "/rear": RIGHT._replace(frame_id="left")}
    assert len(topics_of([write_cameras(tmp_path / "drive", topics)])) == 2
    assert "share a frame_id" in caplog.text


def test_a_camera_that_starts_without_colour_is_not_taken_for_infrared(tmp_path):
    dim = [image[..., [1, 1, 1]] // 16 for image in RIGHT.images * 2]
    topics = {"/l": LEFT, "/r": RIGHT._replace(images=dim + RIGHT.images)}
    assert len(topics_of([write_cameras(tmp_path / "drive", topics)])) == 2


def test_overlays_are_read_only_when_named(tmp_path):
    bag = write_cameras(tmp_path / "review", {"/rumex_survey/overlay/compressed": compressed(LEFT)})
    with pytest.raises(RumexError, match="only rumex's overlays"):
        Field.open([bag])
    assert len(Field.open([bag], ["/rumex_survey/overlay/compressed"])) == 12


def test_named_topics_count_once_in_any_order_and_spelling(tmp_path, caplog):
    third = LEFT._replace(frame_id="middle")
    bag = write_cameras(tmp_path / "drive", {"/l": LEFT, "/m": third, "/r": RIGHT})
    assert topics_of([bag], ["/r", "l", "/l"]) == [("drive", "/l"), ("drive", "/r")]
    assert not caplog.text


def test_a_named_topic_may_be_missing_from_some_bags_but_not_from_all(tmp_path, caplog):
    bags = [
        write_cameras(tmp_path / "both", {"/l": LEFT, "/r": RIGHT}),
        write_cameras(tmp_path / "one", {"/l": LEFT}),
        write_mcap(tmp_path / "neither.mcap", LEFT.images),
    ]
    assert topics_of(bags, ["/l", "/r"]) == [("both", "/l"), ("both", "/r"), ("one", "/l")]
    assert f"{bags[1]} has no images on /r." in caplog.text
    assert f"Left out: {bags[2]} has no images on /l, /r." in caplog.text
    with pytest.raises(RumexError, match=r"both has no images on /rr.*\n  /l .*\n  /r "):
        Field.open(bags, ["/l", "/rr"])


def test_a_topic_without_any_bag_is_reported(tmp_path, caplog):
    write_photo(tmp_path / "a.png", texture(0))
    assert len(Field.open([tmp_path], ["/l"])) == 1
    assert "--topic has no effect" in caplog.text
