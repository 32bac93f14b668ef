"""`rumex survey` on a robot with three cameras side by side, 0.9 m apart."""

import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely
from mcap.reader import make_reader
from support.bags import ROS2
from support.oracle import picture_of, true_picture, write_oracle_model
from support.survey import SHORT, SIZE, page_content, run_survey, true_records, write_true_bag

from rumex_perception.errors import RumexError
from rumex_perception.imaging.headers import seconds_of
from rumex_perception.imaging.statistics import SceneStatistics, measure
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.chunked import ChunkedStorage
from rumex_perception.recordings.bag.messages import IMAGE
from rumex_perception.recordings.bag.robot_messages import CAMERA_INFO, TF
from rumex_perception.recordings.bag.writer import header
from rumex_perception.recordings.drive import read_rigs, recorded_frames
from rumex_perception.site import Site
from rumex_training.synthesis.drive import (
    Pasture,
    frames_of,
    passes,
    read_plants,
    records_of,
    scattered,
    score_survey,
    without,
    write_records,
)

# The cameras differ in lens and timing, so that one camera's calibration can't serve another.
CAMERAS = {
    "left": {"sideways": 0.9, "focal": 0.66},
    "middle": {"sideways": 0.0},
    "right": {"sideways": -0.9, "focal": 0.62, "delay": 0.05},
}
# A dock under each camera, and one on each seam that two cameras see.
ROOTS = [(1.2, 1.1), (2.0, 0.45), (1.4, 0.0), (2.8, -0.45), (1.9, -1.15)]
DRIVE = replace(
    SHORT,
    route=passes(1, 3.5, 0.8),
    pasture=Pasture(np.array(ROOTS)),
    cameras=[replace(SHORT.camera, name=name, **own) for name, own in CAMERAS.items()],
)
STRIPS = [(2, 0.9), (2, 0), (2, -0.9)]
BLACK = picture_of([], np.zeros((*SIZE[::-1], 3), np.uint8))


def image_topic(name):
    return f"/a200_0000/rumex_record/{name}/image"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_oracle_model(tmp_path_factory.mktemp("oracle") / "model", SIZE)


@pytest.fixture(scope="module")
def records():
    return list(true_records(DRIVE))


@pytest.fixture
def bag(tmp_path, records):
    return lambda *changes: write_records(tmp_path / "drive.mcap", records, *changes)


def times_listed(out, drive=DRIVE):
    result = score_survey(drive, read_plants(out))
    assert result.errors.max() < 0.06
    return result.times.tolist()


def strips_covered(out):
    (ground,) = json.loads((out / "covered.geojson").read_text())["features"]
    covered = shapely.geometry.shape(ground["geometry"])
    return shapely.contains_xy(covered, DRIVE.gnss.degrees(STRIPS)).tolist()


def with_fields(ending, **fields):
    def change(record):
        own = record.topic.endswith(ending)
        return record._replace(fields=record.fields | fields) if own else record

    return change


def without_mounts(*names):
    def change(record):
        if record.kind != TF:
            return record
        links = record.fields["transforms"]
        kept = [link for link in links if not link["child_frame_id"].startswith(names)]
        return record._replace(fields={"transforms": kept})

    return change


def test_three_cameras_list_each_dock_of_a_field_once(rumex, model, tmp_path):
    roots = scattered(3, 6) * (1, 1.1) - (0, 0.88)  # across all three strips
    drive, out = replace(DRIVE, route=passes(1, 6, 0.8), pasture=Pasture(roots)), tmp_path / "out"
    rumex("survey", write_true_bag(drive, tmp_path / "a.mcap"), "--out", out, "--model", model)
    assert len(roots) > 20 and times_listed(out, drive) == [1] * len(roots)
    assert strips_covered(out) == [True] * 3


def test_review_mcap_shows_each_camera(bag, model, tmp_path):
    out = tmp_path / "out"
    run_survey(bag(), out, model, mcap=True)
    counts, last = Counter(), {}
    with (out / "review.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            counts[channel.topic] += 1
            last[channel.topic] = ROS2.deserialize_cdr(message.data, schema.name)
    for camera in DRIVE.cameras:
        info = f"/rumex_survey/{camera.name}/camera_info"
        overlay = f"/rumex_survey/{camera.name}/overlay/compressed"
        assert counts.pop(info) == counts.pop(overlay) == len(DRIVE.times)
        assert last[info].k.tolist() == camera.info.k
        assert last[overlay].header.frame_id == camera.optical_frame
    assert counts.keys() == {"/tf", "/rumex_survey/markers"}
    shown = {marker.ns for marker in last["/rumex_survey/markers"].markers}
    assert shown >= {f"{name}/seen" for name in CAMERAS}


def test_a_dock_on_a_seam_is_one_encounter_that_both_cameras_sighted(bag, model, tmp_path):
    survey = run_survey(bag(), tmp_path / "out", model)
    nearest = score_survey(DRIVE, read_plants(tmp_path / "out")).nearest.tolist()
    plants = [survey.reviewed.plants[nearest.index(root)] for root in range(len(ROOTS))]
    assert [len(plant.encounters) for plant in plants] == [1] * len(ROOTS)
    assert min(plants[1].sightings, plants[3].sightings) > 1.4 * plants[2].sightings


def test_a_repeated_topic_chooses_each_camera_named(rumex, bag, model, tmp_path):
    topics = "--topic", image_topic("left"), "--topic", image_topic("right")
    rumex("survey", bag(), "--out", tmp_path / "out", "--model", model, *topics)
    assert times_listed(tmp_path / "out") == [1, 1, 0, 1, 1]
    assert strips_covered(tmp_path / "out") == [True, False, True]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_fields("middle/image", data=BLACK), "middle: In .* frames: The picture is dark"),
        (without("middle/color/camera_info"), "no camera_info for /a200_0000/rumex_record/middle"),
        (with_fields("middle/color/camera_info", width=640), "middle/image in .* is for 640x180"),
        (without_mounts("middle"), "lead from 'base_link' to 'middle_color_optical_frame'"),
    ],
)
def test_a_camera_that_fails_takes_only_its_own_strip_out(
    bag, model, tmp_path, caplog, change, cause
):
    run_survey(bag(change), tmp_path / "out", model)
    assert times_listed(tmp_path / "out") == [1, 1, 0, 1, 1]
    assert strips_covered(tmp_path / "out") == [True, False, True]
    assert re.search(cause, caplog.text)
    assert "Left out: " in (tmp_path / "out/survey.html").read_text()


def test_it_is_an_error_if_every_camera_is_blind(bag, model, tmp_path):
    with pytest.raises(RumexError, match=r"surveyed\.\nleft: .*dark.*\nmiddle: .*\nright: "):
        run_survey(bag(with_fields("image", data=BLACK)), tmp_path / "out", model)


def test_overlap_is_judged_for_each_camera(bag, model, tmp_path, caplog):
    seen = Counter()

    def slow_left(record):
        seen[record.topic] += 1
        return None if record.topic == image_topic("left") and seen[record.topic] % 3 else record

    run_survey(bag(slow_left), tmp_path / "out", model)
    assert re.findall(r"(\w+): Frames overlap by only", caplog.text) == ["left"]


def test_the_site_file_gives_each_camera_its_own_mount(bag, model, tmp_path):
    def mount(sideways, **more):
        return {"xyz": (0.6, sideways, 0.7), "rpy_degrees": (0, 90, 0), **more}

    driver = {"image": image_topic("left"), "camera_info": "info"}
    cameras = [
        {"name": "right", "mount": mount(-0.9)},  # found by its frame
        {"name": "port", "mount": mount(0.9, frame="port_link"), "driver": driver},  # by its topic
    ]
    site = Site.model_validate({"cameras": cameras})
    survey = run_survey(bag(without_mounts("left", "right")), tmp_path / "out", model, site=site)
    assert times_listed(tmp_path / "out") == [1] * 5
    assert [camera.name for camera in survey.drives[0].rig.cameras] == ["port", "middle", "right"]


def rigs_of(paths, **options):
    return read_rigs(Field.open(paths).cameras_by_recording, Site(), **options)


def test_one_mount_in_the_site_file_is_not_given_to_other_cameras(bag):
    site = {
        "camera": {"name": "left"},
        "mount": {"xyz": (0.6, 0.9, 0.7), "rpy_degrees": (0, 90, 0)},
    }
    recordings = Field.open([bag(without_mounts(*CAMERAS))]).cameras_by_recording
    (rig,) = read_rigs(recordings, Site.model_validate(site))
    assert [camera.name for camera in rig.cameras] == ["left"]


def test_cameras_that_share_a_frame_are_left_out(bag, caplog):
    def as_middle(record):
        if record.topic != image_topic("left"):
            return record
        stamped = {"header": header(record.seconds, "middle_color_optical_frame")}
        return record._replace(fields=record.fields | stamped)

    (rig,) = rigs_of([bag(as_middle)])
    assert [camera.name for camera in rig.cameras] == ["right"]
    assert "Give each camera a frame of its own" in caplog.text


def test_camera_info_may_be_repeated(rumex, bag, model, tmp_path):
    def anonymous(record):
        """Neither the topic nor the frame tells whose calibration it is, except for the right's."""
        if record.kind != CAMERA_INFO:
            return record
        name = record.topic.split("/")[3]
        stamped = {} if name == "right" else {"header": header(record.seconds, "")}
        return record._replace(topic=f"/info/{name}", fields=record.fields | stamped)

    path, infos = bag(anonymous), ["/info/right", "/info/left", "/info/middle"]
    with pytest.raises(RumexError, match="not clear which camera /info/left is for"):
        rigs_of([path], camera_infos=infos[:2])
    options = [word for info in infos for word in ("--camera-info", info)]
    rumex("survey", path, "--out", tmp_path / "out", "--model", model, *options)
    assert times_listed(tmp_path / "out") == [1] * 5
    (rig,) = rigs_of([path], camera_infos=infos)
    assert [each.info.k.tolist() for each in rig.cameras] == [c.info.k for c in DRIVE.cameras]


def test_frames_come_in_recorded_order_each_with_its_own_camera_s_depth(records, tmp_path):
    images = [record for record in records if record.kind == IMAGE]
    depth = {"encoding": "16UC1", "step": 2 * SIZE[0], "data": np.ones(SIZE, "u2").view("u1")}
    depths = [
        r._replace(topic=f"{r.topic}_depth", seconds=r.seconds + 0.2, fields=r.fields | depth)
        for r in images
        if r.topic != image_topic("middle")
    ]
    in_order = sorted([*records, *depths], key=lambda record: record.seconds)
    (rig,) = rigs_of([write_records(tmp_path / "drive.mcap", in_order)])
    frames = list(recorded_frames(rig))
    assert [frame.camera.color_topic for frame in frames] == [image.topic for image in images]
    assert len(frames) == rig.frame_count
    for frame in frames:
        color, own = frame.messages.color, frame.messages.depth
        if frame.camera.name == "middle":
            assert own is None
        else:
            assert own.header.frame_id == color.header.frame_id
            assert seconds_of(own.header) == seconds_of(color.header)


def test_a_split_bag_is_one_drive_though_a_camera_stops_or_starts(records, tmp_path):
    half = len(records) // 2
    parts = [
        write_records(tmp_path / "drive_0.mcap", records[:half], without("left/image")),
        write_records(tmp_path / "drive_1.mcap", records[half:], without("right/image")),
    ]
    (rig,) = rigs_of(parts)
    assert {frame.camera.name for frame in recorded_frames(rig)} == set(CAMERAS)


def test_the_bag_is_read_as_often_for_three_cameras_as_for_one(bag, model, tmp_path, monkeypatch):
    passes_over_bag, messages = [], ChunkedStorage.messages
    monkeypatch.setattr(
        ChunkedStorage, "messages", lambda self: passes_over_bag.append(1) or messages(self)
    )
    run_survey(bag(), tmp_path / "one", model, topics=[image_topic("left")])
    for_one = len(passes_over_bag)
    run_survey(tmp_path / "drive.mcap", tmp_path / "three", model)
    assert len(passes_over_bag) == 2 * for_one > 0


@pytest.mark.parametrize(("limit", "warned"), [(3, ["left"]), (100, [])])
def test_a_camera_whose_scene_is_unlike_the_model_s_is_named(tmp_path, caplog, limit, warned):
    def picture(frame):
        ground = frame.picture(DRIVE)
        is_left = frame.camera.name == "left"
        return picture_of(frame.leaves(DRIVE), ground[..., [1, 0, 2]] if is_left else ground)

    own_field = [measure(true_picture(DRIVE, frame)) for frame in frames_of(DRIVE)[::5]]
    model = write_oracle_model(tmp_path / "model", SIZE, scene=SceneStatistics.of(own_field))
    bag = write_records(tmp_path / "a.mcap", records_of(DRIVE, picture=picture))
    site = Site.model_validate({"detector": {"drift_limit": limit}})
    run_survey(bag, tmp_path / "out", model, site=site)
    for text in caplog.text, str(page_content(tmp_path / "out")["notes"]):
        assert re.findall(r"(\w+): The scene is unlike", text) == warned
