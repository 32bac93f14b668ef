"""A bag through the real launch file gives, in a second process, what `rumex detect` gives."""

import os
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import ros_launch
from support.camera_bags import CameraTopic, write_cameras
from support.models import straight_leaf, write_fixed_model
from support.ros_detector import running, table
from support.ros_launch import Launch, Process

from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import Reduced, read_photo
from rumex_perception.imaging.provenance import DRAWING, mark_of
from rumex_perception.inference.model import STARTER
from rumex_perception.leaves import Leaves
from rumex_perception.recordings import read_frames
from rumex_perception.recordings.bag.writer import write_bag
from rumex_training.synthesis import draw_scene


@pytest.fixture
def adapted(tmp_path):
    """A model, and the bag that it was adapted to; outside CI the starter will do."""
    given = [os.environ.get(name) for name in ("RUMEX_ADAPTED_MODEL", "RUMEX_FIELD_BAG")]
    if all(given):
        return [Path(path).resolve() for path in given]
    assert os.environ.get("CI") != "true", "CI must set RUMEX_ADAPTED_MODEL and RUMEX_FIELD_BAG"
    rng, roots = np.random.default_rng(0), np.array([[200.0, 160.0]])
    write_bag(tmp_path / "bag", (draw_scene(rng, (400, 320), roots=roots)[0] for _ in range(3)))
    return STARTER, tmp_path / "bag"


@pytest.fixture
def small(tmp_path):
    write_bag(tmp_path / "bag", (np.full((64, 64, 3), grey, np.uint8) for grey in (40, 80, 120)))
    return write_fixed_model(tmp_path / "model", straight_leaf((32, 32))), tmp_path / "bag"


def test_the_nodes_leaves_are_the_detectors_first_look(ros, adapted):
    assert find_spec("torch") is None
    model, bag = adapted
    detector = Detector.open(model)
    expected = {
        frame.stamp: detector.first_look(Reduced(frame.image())).leaves
        for frame in read_frames([bag])
    }
    assert sum(map(len, expected.values())) > 0

    with running("replay.launch.py", field=bag, model=model, loop="true", rate=30) as rig:

        def heard(topic):
            stamps = ((message.header.stamp, message) for message in rig.heard[topic])
            return {stamp.sec * 10**9 + stamp.nanosec: message for stamp, message in stamps}

        rig.listen("leaves", "keypoints")
        rig.until(lambda: heard("leaves").keys() == heard("keypoints").keys() == expected.keys())

    for stamp, leaves in expected.items():
        boxes = [detection.bbox for detection in heard("leaves")[stamp].detections]
        points = table(heard("keypoints")[stamp])
        received = Leaves(
            score=points["score"][:, 0],
            center=[(box.center.position.x, box.center.position.y) for box in boxes],
            length=[box.size_x for box in boxes],
            width=[box.size_y for box in boxes],
            angle=[-box.center.theta for box in boxes],
            keypoints=np.stack([points["u"], points["v"]], axis=-1),
            has_stem=points["visible"][:, 0],
        )
        assert received.corners == pytest.approx(leaves.corners, abs=0.5)
        assert received.keypoints == pytest.approx(leaves.keypoints, abs=0.5)
        assert received.score == pytest.approx(leaves.score, abs=0.01)
        assert received.has_stem.tolist() == leaves.has_stem.tolist()


def test_the_launch_ends_by_itself_with_an_overlay_of_every_frame(small, tmp_path):
    model, bag = small
    with Launch("replay.launch.py", field=bag, model=model, out=tmp_path / "out") as launch:
        assert launch.wait() == 0
        assert "Traceback" not in launch.output
    corners = [read_photo(file)[0, -1, 0] for file in sorted((tmp_path / "out").iterdir())]
    assert corners == pytest.approx([40, 80, 120], abs=8)
    assert {mark_of(file) for file in (tmp_path / "out").iterdir()} == {DRAWING}


def test_the_launch_fails_on_a_missing_field(small):
    with Launch("replay.launch.py", field="/no/such/bag", model=small[0]) as launch:
        assert launch.wait() != 0
        assert "/no/such/bag" in launch.output


def test_play_needs_no_launch_and_overwrites_nothing(small, tmp_path):
    model, bag = small
    command = "-m", "rumex_perception.ros.play", bag, "--model", model, "--out", tmp_path / "out"
    for status in 0, 2:
        with Process(sys.executable, *command) as play:
            assert play.wait() == status
        assert len(list((tmp_path / "out").iterdir())) == 3
    assert "is in use" in play.output


@pytest.fixture
def three_cameras(tmp_path):
    """Each camera has two frames with the same stamps as the others', in a red of its own."""
    topics = {
        f"/{name}": CameraTopic([np.full((64, 64, 3), (red, 0, 0), np.uint8)] * 2, name)
        for name, red in {"a": 60, "b": 120, "c": 180}.items()
    }
    return write_cameras(tmp_path / "cameras", topics)


def reds_by_name(folder):
    return {file.stem: round(read_photo(file)[0, -1, 0] / 60) for file in folder.iterdir()}


def test_play_takes_a_repeated_topic_and_plays_the_cameras_in_turn(small, three_cameras, tmp_path):
    options = "--model", small[0], "--out", tmp_path / "out", "--topic", "/a", "--topic", "/c"
    with Process(
        sys.executable, "-m", "rumex_perception.ros.play", three_cameras, *options
    ) as play:
        assert play.wait() == 0
    expected = {"000001_a": 1, "000002_a": 1, "000003_c": 3, "000004_c": 3}
    assert reds_by_name(tmp_path / "out") == expected


@pytest.mark.parametrize(("topic", "reds"), [(" ", {1, 2, 3}), ("/a /b", {1, 2})])
def test_the_launch_plays_every_camera_or_those_named(small, three_cameras, tmp_path, topic, reds):
    out = tmp_path / "out"
    with Launch(
        "replay.launch.py", field=three_cameras, model=small[0], out=out, topic=topic
    ) as run:
        assert run.wait() == 0
    assert Counter(reds_by_name(out).values()) == dict.fromkeys(reds, 2)


def test_the_launch_refuses_a_repeated_topic_which_it_would_lose(small, three_cameras):
    arguments = f"field:={three_cameras}", f"model:={small[0]}", "topic:=/a", "topic:=/b"
    with Process(sys.executable, ros_launch.__file__, "replay.launch.py", *arguments) as launch:
        assert launch.wait() != 0
        assert "keeps only the last" in launch.output
