"""The same frames through the real node, and from a bag through `rumex survey`."""

from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage
from support.oracle import true_picture, write_oracle_model
from support.ros_detector import play_drive, running
from support.survey import SHORT, SIZE, run_survey, write_true_bag
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from rumex_perception.site import Site
from rumex_training.synthesis.drive import START, Drift

DRIVE = (
    replace(SHORT, start=START - SHORT.margin, drift=Drift.of(0.005, noise=0.005))
    .with_cameras(depth=False)
    .with_pasture(roots=[(1.5, 0.4), (2.2, -0.2), (2.9, 0.4), (2.1, 1.0)])
)


def test_the_survey_s_plants_are_the_node_s(ros, tmp_path):
    model = write_oracle_model(tmp_path / "model", SIZE)
    site = Site.model_validate({"detector": {"odometry_drift": DRIVE.drift.scale}})
    bag = write_true_bag(DRIVE, tmp_path / "drive.mcap")
    survey = run_survey(bag, tmp_path / "out", model, site=site, gnss="none")
    with running(model=model) as rig:
        assert rig.set("odometry_drift", DRIVE.drift.scale).successful
        rig.listen("plants", "markers")
        rig.connect_camera()
        reports = play_drive(rig, DRIVE, lambda frame: true_picture(DRIVE, frame), None)

    ids = []
    for plant in survey.reviewed.plants:
        own = set()
        for each in plant.encounters:
            (listed,) = (p for frame, p in reports if abs(frame.stamp - each.last_seen) < 1e-3)
            places = {name: position[:2] for name, (position, _) in listed.items()}
            name = min(places, key=lambda name, at=each.position: np.hypot(*places[name] - at))
            assert each.position == pytest.approx(places[name], abs=0.002)
            own.add(name)
        ids += own
    assert len(ids) == len(DRIVE.pasture.places)
    assert sorted(ids) == sorted({name for _, listed in reports for name in listed})
    assert any(len(plant.encounters) == 2 for plant in survey.reviewed.plants)


def test_ros_reads_every_message_of_review_mcap(tmp_path):
    model = write_oracle_model(tmp_path / "model", SIZE)
    run_survey(write_true_bag(DRIVE, tmp_path / "drive.mcap"), tmp_path / "out", model, mcap=True)
    kinds = {kind.__name__: kind for kind in (CameraInfo, CompressedImage, MarkerArray, TFMessage)}
    with (tmp_path / "out" / "review.mcap").open("rb") as file:
        last = {
            channel.topic: deserialize_message(message.data, kinds[schema.name.split("/")[-1]])
            for schema, channel, message in make_reader(file).iter_messages()
        }
    assert {each.header.frame_id for each in last["/tf"].transforms} == {"map", "odom", "base_link"}
    assert last["/rumex_survey/camera_info"].k.tolist() == DRIVE.camera.info.k
    assert last["/rumex_survey/overlay/compressed"].format == "jpeg"
    clear, *_, outline = last["/rumex_survey/markers"].markers
    assert (clear.action, outline.type) == (Marker.DELETEALL, Marker.LINE_STRIP)
