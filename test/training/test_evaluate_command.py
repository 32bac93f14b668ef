import json
import os

import pytest
from support.label_files import LEAF, blade, line, shape, write_export, write_photo
from support.models import straight_leaf, write_fixed_model

from rumex_perception.errors import RumexError
from rumex_perception.formats.jsonl import FrameResult, result_line
from rumex_perception.imaging.region import Region
from rumex_perception.leaves import Leaves
from rumex_training.data.datasets import read_labelled
from rumex_training.evaluation.metrics import METRICS
from rumex_training.evaluation.predictions import read_predictions

FAINT = straight_leaf((40, 20), length=40, width=20, has_stem=False, score=0.2)


def write_predictions(path, *frames):
    path.write_text("".join(result_line(FrameResult(s, None, x)) + "\n" for s, x in frames))
    return path


def test_a_model_is_scored_below_its_threshold_and_within_its_region(rumex, tmp_path):
    beyond = blade(70, 40, 90, 60) + line((70, 50), (90, 50))
    data = write_export(tmp_path / "data", {"a.png": LEAF + beyond})
    model = write_fixed_model(tmp_path / "model", FAINT, region=Region(0, 0, 2 / 3, 1))
    result = rumex("evaluate", data, "--model", model, "--json", tmp_path / "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores == dict.fromkeys(METRICS, 100) | {"precision": 0, "recall": 0}
    assert result.stdout.split()[2:4] == ["obb_map50", "100.00"]


def test_predictions_are_scored_on_a_split_and_replace_nothing(rumex, tmp_path):
    data = write_export(tmp_path / "data", {"a.png": LEAF, "b.png": LEAF})
    (data / "test.txt").write_text("b.png")
    frames = ("frames/b.png", FAINT), ("frames/a.png", Leaves.empty())
    predictions = write_predictions(tmp_path / "found.jsonl", *frames)
    out = tmp_path / "scores.json"
    command = "evaluate", data, "--predictions", predictions, "--json", out
    rumex(*command, "--split", "test")
    assert "exists" in rumex(*command, status=2).stderr
    for name in (data / "annotations.xml", data / "images/a.png", predictions):
        assert "is an input" in rumex(*command[:-1], name, "--overwrite", status=2).stderr
    assert set(json.loads(out.read_text()).values()) == {100}


@pytest.mark.parametrize(
    ("sources", "cause"),
    [(["x/a.png"], "fits 2 labelled"), (["b.png"], "has no lines"), (["a.png"] * 2, "has 2 lines")],
)
def test_predictions_that_do_not_fit_the_images_are_refused(tmp_path, sources, cause):
    file = write_predictions(tmp_path / "found.jsonl", *((source, FAINT) for source in sources))
    with pytest.raises(RumexError, match=cause):
        read_predictions(file, [tmp_path / "x" / "a.png", tmp_path / "y" / "a.png"])


def test_the_whole_archive_is_scored_by_domain_too(rumex, shared, tmp_path):
    archive = shared / "data" / "RumexLeaves"
    web, robot = (read_labelled(archive / domain) for domain in ("iNaturalist", "RoboRumex"))
    frames = [(i.name, i.labels.leaves) for i in web] + [(i.name, Leaves.empty()) for i in robot]
    predictions = write_predictions(tmp_path / "found.jsonl", *frames)
    table = rumex("evaluate", archive, "--predictions", predictions).stdout.split()
    assert table[:4] == ["metric", "all", "RoboRumex", "iNaturalist"]
    assert table[-4:] == ["recall", f"{100 * 116 / 149:.2f}", "0.00", "100.00"]


def test_a_picture_is_told_from_one_of_its_name_in_a_subfolder(tmp_path):
    file = write_predictions(tmp_path / "found.jsonl", ("a.png", FAINT), ("x/a.png", FAINT))
    results = read_predictions(file, [tmp_path / "x" / "a.png", tmp_path / "a.png"])
    assert [result.source for result in results] == ["x/a.png", "a.png"]


def plant(label, left, right):
    return shape("polygon", label, [(left, 0), (right, 0), (right, 60), (left, 60)])


# The model finds a faint leaf at (40, 20) and a sure one at (10, 50), and looks left of x = 64.
@pytest.mark.parametrize(
    ("images", "expected"),
    [
        (
            {"a.png": LEAF + blade(70, 40, 90, 60) + line((70, 50), (90, 50)), "unseen.png": ""},
            dict.fromkeys(METRICS, 50) | {"precision": 0, "recall": 0},
        ),
        (
            {"a.png": plant("dock", 30, 50) + plant("dock", 70, 90), "b.png": ""},
            {"plant_recall": 0, "plant_precision": 0, "dock_ap": 100 / 3},
        ),
        ({"a.png": plant("other_weed", 0, 9), "unseen.png": ""}, {"false_plants_per_100": 100}),
        (None, {"false_plants_per_100": 100}),
    ],
    ids=["leaves", "docks", "other weeds", "dock-free"],
)
def test_a_model_and_its_default_json_lines_score_alike(rumex, tmp_path, images, expected):
    leaves = Leaves.concatenate([straight_leaf((10, 50)), FAINT])
    write_fixed_model(tmp_path / "model", leaves, region=Region(0, 0, 2 / 3, 1))
    write_photo(tmp_path / "data" / "images" / "a.png")
    if images:
        write_export(tmp_path / "data", images)
    rumex("detect", "data", "--model", "model", "--json", "found.jsonl", cwd=tmp_path)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}
    words = [
        "evaluate",
        "data",
        "--json",
        "scores",
        "--overwrite",
        *([] if images else ["--dock-free"]),
    ]
    for subject in ("--model", "model"), ("--predictions", "found.jsonl"):
        assert " torch\n" not in rumex(*words, *subject, **options).stderr
        scores = json.loads((tmp_path / "scores").read_text())
        assert bool(scores.pop("plant_curve", None)) == ("dock_ap" in expected)
        assert scores == pytest.approx(expected)
