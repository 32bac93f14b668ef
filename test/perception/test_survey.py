"""`rumex survey` on generated bags, with a model that reads the true leaves from each frame."""

import json
import logging
from dataclasses import replace

import numpy as np
import pytest
import shapely
from mcap.reader import make_reader
from PIL import Image
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.bags import ROS2, texture
from support.oracle import picture_of, write_oracle_model
from support.survey import SHORT, SIZE, run_survey, three_passes, true_records, write_true_bag

from rumex_perception.errors import RumexError
from rumex_perception.poses import pose_of, transform_points
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.robot_messages import TF
from rumex_perception.recordings.bag.writer import header, transform
from rumex_perception.site import Site
from rumex_training.synthesis.drive import (
    Drift,
    read_plants,
    score_survey,
    survey_drive,
    without,
    write_records,
)

START, CAMERA_FRAME = SHORT.start, SHORT.camera.optical_frame
BLACK = picture_of([], np.zeros((*SIZE[::-1], 3), np.uint8))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_oracle_model(tmp_path_factory.mktemp("oracle") / "model", SIZE)


@pytest.fixture(scope="module")
def records():
    return list(true_records(SHORT))


@pytest.fixture
def surveyed(tmp_path, model, records, caplog):
    """Surveys SHORT's records after some changes, or whole bags, and gives the plants' rows."""

    def run(*changes, more=(), bags=None, **options):
        changed = records
        for change in changes:
            changed = [*filter(None, map(change, changed))]
        changed = sorted([*changed, *more], key=lambda record: record.seconds)
        bags = bags or write_records(tmp_path / "drive.mcap", changed)
        with caplog.at_level(logging.INFO):
            run.survey = run_survey(bags, tmp_path / "out", model, **options)
        return read_plants(tmp_path / "out")

    return run


def assert_all_once(plants, drive=SHORT, within=0.05):
    result = score_survey(drive, plants)
    assert result.times.tolist() == [1] * len(drive.pasture.places)
    assert result.errors.max() < within


def between(start, end):
    return lambda record: record if start <= record.seconds - START < end else None


def renamed(old, new):
    return lambda record: record._replace(topic=record.topic.replace(old, new))


def with_fields(ending, **fields):
    def change(record):
        own = record.topic.endswith(ending)
        return record._replace(fields=record.fields | fields) if own else record

    return change


def without_frame(child):
    def change(record):
        if record.kind != TF:
            return record
        kept = [each for each in record.fields["transforms"] if each["child_frame_id"] != child]
        return record._replace(fields={"transforms": kept})

    return change


def test_three_passes_with_drift_and_a_gap_give_each_dock_once(rumex, model, tmp_path):
    drive, out = three_passes(), tmp_path / "out"
    result = rumex(
        "survey", write_true_bag(drive, tmp_path / "drive.mcap"), "--out", out, "--model", model
    )
    plants = read_plants(out)
    assert_all_once(plants, drive)
    assert f"Docks: {len(drive.pasture.places)} on" in result.stderr
    assert (score_survey(drive, plants).errors < [3 * float(p["deviation"]) for p in plants]).all()
    assert sum(int(plant["sightings"]) > 5 for plant in plants) > 10, "seen in two passes"
    tips = np.linalg.norm(drive.pasture.leaves[:, :1] - drive.pasture.leaves[:, -1:], axis=2)
    diameters = [float(plant["diameter"]) for plant in plants]
    assert 2 * np.median(tips) < np.median(diameters) < 2 * tips.max()
    assert all(Image.open(out / plant["picture"]).width >= 72 for plant in plants)
    assert plants[0]["time"].startswith("2025-06-15T15:0")
    assert sorted(path.name for path in out.iterdir()) == [
        *("covered.geojson", "pictures", "plants.csv", "plants.geojson"),
        *("review-data", "survey.html"),
    ]

    points = json.loads((out / "plants.geojson").read_text())["features"]
    assert [point["geometry"]["coordinates"] for point in points] == [
        [float(plant["longitude"]), float(plant["latitude"])] for plant in plants
    ]
    (ground,) = json.loads((out / "covered.geojson").read_text())["features"]
    covered = shapely.geometry.shape(ground["geometry"])
    assert covered.is_valid and covered.geoms[0].exterior.is_ccw
    assert shapely.contains_xy(covered, drive.gnss.degrees(drive.pasture.places)).all()
    assert not shapely.contains_xy(covered, drive.gnss.degrees([(6, -0.7), (6, 2.3)])).any()
    assert ground["properties"]["square_metres"] == pytest.approx(12 * 2.8 + 5, rel=0.1)


def test_a_blind_stretch_is_not_covered(surveyed, tmp_path):
    def covered_lens(record):
        blind = between(1, 2.5)(record)
        return with_fields("image", data=BLACK)(record) if blind else record

    surveyed(covered_lens)
    (ground,) = json.loads((tmp_path / "out/covered.geojson").read_text())["features"]
    places = SHORT.gnss.degrees([(0.8, -0.2), (2.1, -0.2), (3.5, -0.2), (2.1, 0.8)])
    inside = shapely.contains_xy(shapely.geometry.shape(ground["geometry"]), places)
    assert inside.tolist() == [True, False, True, True]
    assert "The picture is dark" in (tmp_path / "out/survey.html").read_text()


def test_frames_too_far_apart_leave_gaps_and_say_so(surveyed, tmp_path, caplog):
    slow = replace(survey_drive(1, 6), rate=2.5)
    surveyed(bags=write_true_bag(slow, tmp_path / "slow.mcap"))
    assert "Frames overlap by only" in caplog.text
    assert len(surveyed.survey.covered.geoms) > 5


def test_two_days_over_one_field_give_each_dock_once(surveyed, tmp_path):
    later = replace(SHORT, start=START + 86400, seed=5, drift=Drift.of(-0.03, noise=-0.03))
    plants = surveyed(
        bags=[
            write_true_bag(later, tmp_path / "b.mcap"),
            write_true_bag(SHORT, tmp_path / "a.mcap"),
        ]
    )
    assert_all_once(plants)
    assert all(len(plant.encounters) >= 2 for plant in surveyed.survey.reviewed.plants)


def test_close_neighbours_stay_two(surveyed, tmp_path):
    drive = SHORT.with_pasture(roots=[(1.5, 0.25), (1.75, 0.6)])
    assert_all_once(surveyed(bags=write_true_bag(drive, tmp_path / "pair.mcap")), drive)


def test_the_files_of_a_split_bag_are_one_drive(surveyed, records, tmp_path):
    """Only the first has tf_static."""
    parts = [
        write_records(tmp_path / f"drive_{part}.mcap", filter(between(*span), records))
        for part, span in enumerate([(0, 2), (2, 99)])
    ]
    assert_all_once(surveyed(bags=parts[::-1]))


def test_a_later_part_of_a_split_bag_takes_tf_static_from_the_first(surveyed, records, tmp_path):
    parts = [
        write_records(tmp_path / f"drive_{part}.mcap", filter(between(*span), records))
        for part, span in [(0, (0, 3.5)), (2, (6, 99))]
    ]
    assert_all_once(surveyed(bags=parts), within=0.15)
    assert len(surveyed.survey.drives) == 2


def test_a_clock_that_is_set_back(surveyed, records, tmp_path):
    earlier = true_records(replace(SHORT, start=START - 3))
    second_half = [r for r in earlier if r.seconds > START + 2 and "static" not in r.topic]
    bag = write_records(tmp_path / "a.mcap", [*filter(between(0, 5), records), *second_half])
    assert_all_once(surveyed(bags=bag), within=0.1)
    assert len(surveyed.survey.drives) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (without("fix"), "no GNSS fixes"),
        (with_fields("fix", status={"status": -1}), "gps_0/fix never had a fix"),
        (with_fields("fix", latitude=float("nan")), "never had a fix"),
        (lambda r: r._replace(seconds=r.seconds + 500) if "fix" in r.topic else r, "the clocks"),
    ],
)
def test_without_fixes_places_are_in_the_odometry_frame(surveyed, tmp_path, caplog, change, cause):
    plants = surveyed(change)
    assert cause in caplog.text and "metres in the frame 'odom'" in caplog.text
    assert not list((tmp_path / "out").glob("*.geojson"))
    found = np.array([(float(plant["x"]), float(plant["y"])) for plant in plants])
    first_pass = SHORT.pasture.places[SHORT.pasture.places[:, 1] < 0.1, :2]
    assert np.linalg.norm(found - first_pass[:, None], axis=2).min(axis=1).max() < 0.15


def test_bags_from_two_starts_need_gnss_to_share_a_map(surveyed, tmp_path, caplog):
    later = replace(SHORT, start=START + 600)
    bags = [
        write_true_bag(SHORT, tmp_path / "a.mcap"),
        write_true_bag(later, tmp_path / "b.mcap", without("fix")),
    ]
    with pytest.raises(RumexError, match=r"b\.mcap does not carry on from where a\.mcap ends"):
        surveyed(bags=bags, gnss="none")
    assert_all_once(surveyed(bags=bags))
    assert "Left out: b.mcap can't be placed" in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (without("tf", "tf_static"), "has no TF"),
        (without("/tf"), "has no odometry"),
        (without_frame(CAMERA_FRAME), "'. Give a site file that has the `mount`"),
        (between(2, 99), "no tf_static. Only the first file of a split bag has that"),
        (without("camera_info"), "has no camera_info"),
        (with_fields("camera_info", k=np.zeros(9)), "holds no calibration"),
        (with_fields("camera_info", width=640), "is for 640x180"),
        (with_fields("image", header=header(5, CAMERA_FRAME)), "no pose at the frame's stamp"),
        (with_fields("image", data=BLACK), "picture is dark"),
    ],
)
def test_what_is_missing_is_named_and_nothing_is_written(surveyed, tmp_path, change, cause):
    with pytest.raises(RumexError, match=cause):
        surveyed(change)
    assert [path.name for path in tmp_path.iterdir()] == ["drive.mcap"]


def test_photos_are_refused(surveyed, tmp_path):
    Image.fromarray(texture(0)).save(tmp_path / "photo.png")
    with pytest.raises(RumexError, match="Give a bag with TF"):
        surveyed(bags=tmp_path / "photo.png")


def test_the_site_file_gives_the_mount_that_the_bag_lacks(surveyed):
    site = Site.model_validate({"mount": {"xyz": (0.6, 0, 0.7), "rpy_degrees": (0, 90, 0)}})
    assert_all_once(surveyed(without_frame(CAMERA_FRAME), site=site))


def test_a_mount_that_shows_no_ground_is_refused(surveyed):
    level = transform(START, "base_link", CAMERA_FRAME, replace(SHORT.camera, tilt=88).mount)
    with pytest.raises(RumexError, match="can't see the ground"):
        surveyed(with_fields("tf_static", transforms=[level]))


def test_a_cut_bag_gives_the_plants_before_the_cut(surveyed, records, tmp_path):
    bag = write_records(tmp_path / "cut.mcap", records)
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 4 // 10])
    result = score_survey(SHORT, surveyed(bags=bag))
    assert result.times[SHORT.pasture.places[:, 1] < 0.4].min() == result.times.max() == 1
    assert result.errors.max() < 0.05 and not result.times.all()
    assert "is cut short" in (tmp_path / "out/survey.html").read_text()


def test_clearpath_s_own_topics_are_chosen(surveyed, records):
    others = [r for r in records if r.topic.endswith(("fix", "/tf"))]
    others = map(renamed("a200_0000", "a200_0001"), others)
    assert_all_once(surveyed(more=map(with_fields("fix", latitude=55.0), others)))


def test_candidates_are_listed_when_in_doubt(surveyed, records):
    base = [
        r._replace(topic="/base/fix", fields=r.fields | {"latitude": r.fields["latitude"] + 0.001})
        for r in records
        if r.topic.endswith("fix")
    ]
    doubtful = renamed("/a200_0000/sensors/gps_0", "/rover")
    with pytest.raises(RumexError, match="--gnss:\n  /base/fix\n  /rover/fix"):
        surveyed(doubtful, more=base)
    with pytest.raises(RumexError, match="no fixes on /fix"):
        surveyed(doubtful, more=base, gnss="/fix")

    other = [r._replace(topic="/other/info") for r in records if r.topic.endswith("camera_info")]
    more = [*base, *map(with_fields("info", k=np.eye(3)), other)]
    with pytest.raises(RumexError, match=r"--camera-info:\n.*camera_info\n  /other/info"):
        surveyed(doubtful, more=more, gnss="rover/fix")
    info = "/a200_0000/sensors/camera_0/color/camera_info"
    assert_all_once(surveyed(doubtful, more=more, gnss="rover/fix", camera_infos=[info]))


def test_depth_corrects_a_ground_plane_that_is_too_high(surveyed, records, tmp_path, model):
    def depth_for(record):
        seconds = record.fields["header"]["stamp"]["sec"] - START
        image = SHORT.depth_image(seconds + record.fields["header"]["stamp"]["nanosec"] / 1e9)
        fields = {"encoding": "16UC1", "step": 2 * SIZE[0], "data": image.view(np.uint8)}
        return record._replace(
            topic="/depth", seconds=record.seconds + 0.2, fields=record.fields | fields
        )

    wrong = Site.model_validate({"detector": {"base_height": 0}})
    depth = [depth_for(record) for record in records if record.topic.endswith("image")]
    corrected = score_survey(SHORT, surveyed(more=depth, site=wrong)).errors
    run_survey(write_records(tmp_path / "a.mcap", records), tmp_path / "plain", model, site=wrong)
    assert (
        corrected.mean() < 0.7 * score_survey(SHORT, read_plants(tmp_path / "plain")).errors.mean()
    )


def test_a_ros_1_bag(surveyed, records, tmp_path):
    ros1 = get_typestore(Stores.ROS1_NOETIC)
    ros1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    source = write_records(tmp_path / "drive.mcap", records)
    with source.open("rb") as file, rosbag1.Writer(tmp_path / "drive.bag") as writer:
        connections = {}
        for schema, channel, message in make_reader(file).iter_messages():
            if channel.topic not in connections:
                connection = writer.add_connection(channel.topic, schema.name, typestore=ros1)
                connections[channel.topic] = connection
            data = ROS2.cdr_to_ros1(message.data, schema.name)
            writer.write(connections[channel.topic], message.log_time, data)
    assert_all_once(surveyed(bags=tmp_path / "drive.bag"))


def test_review_mcap_shows_the_plants_on_the_map(surveyed, records, tmp_path):
    surveyed(mcap=True)
    heard, store = {}, get_typestore(Stores.EMPTY)
    with (tmp_path / "out/review.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file).iter_messages():
            if channel.topic not in heard:  # read as Foxglove does, by the file's own definitions
                store.register(get_types_from_msg(schema.data.decode(), schema.name))
            fields = store.deserialize_cdr(message.data, schema.name)
            heard.setdefault(channel.topic.split("/")[-1], []).append(fields)
    frames = sum(record.topic.endswith("image") for record in records)
    assert {name: len(each) for name, each in heard.items()} == dict.fromkeys(
        ["tf", "camera_info", "compressed", "markers"], frames
    )
    assert heard["camera_info"][0].k.tolist() == SHORT.camera.info.k
    assert bytes(heard["compressed"][0].data[:2]) == b"\xff\xd8"

    mapped = np.array([plant.position for plant in surveyed.survey.reviewed.plants])
    errors = []
    for tf, array in zip(heard["tf"], heard["markers"], strict=True):
        (to_map,) = (pose_of(t.transform) for t in tf.transforms if t.header.frame_id == "map")
        for at in (marker.pose.position for marker in array.markers if marker.ns == "roots"):
            x, y, _ = transform_points(to_map, np.array([at.x, at.y, at.z]))
            errors.append(np.linalg.norm(mapped - (x, y), axis=1).min())
    assert len(errors) > frames and np.median(errors) < 0.1


def test_a_survey_inside_a_recording_s_folder_is_no_part_of_the_recording(surveyed, tmp_path):
    surveyed(mcap=True)
    assert [part.source for part in Field.open([tmp_path]).parts] == ["drive.mcap"]
