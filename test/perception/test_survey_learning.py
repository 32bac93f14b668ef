"""A survey asks about the plants that teach most, and applies their marks to all the others."""

import json
from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.models import straight_leaf
from support.survey import page_content, run_survey
from support.two_species import (
    DOCKS,
    FAINT_DOCK,
    FAINT_WEED,
    THRESHOLD,
    WEEDS,
    by_root,
    write_color_model,
    write_review,
    write_two_species_bag,
)

from rumex_perception.imaging.region import Window
from rumex_perception.leaves import Leaves
from rumex_perception.localization.looks import DueLook
from rumex_perception.mapping import Ended, Merged, PlantEstimate, Sighting
from rumex_perception.plants import FrameDetections
from rumex_perception.species.encoder import Look
from rumex_perception.survey.encounters import EncounterLog
from rumex_perception.survey.merging import merge
from rumex_training.synthesis.drive import read_plants

MARKS = dict.fromkeys(DOCKS[:2], "dock") | dict.fromkeys(WEEDS[:2], "not dock")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    bag, model = write_two_species_bag(folder / "a.mcap"), write_color_model(folder / "model")
    survey = run_survey(bag, folder / "out", model)
    review = write_review(folder / "review.jsonl", survey, folder / "out", MARKS)
    return SimpleNamespace(bag=bag, model=model, survey=survey, out=folder / "out", review=review)


def reviews_in(rows):
    return {root: row["review"] for root, row in by_root(rows).items()}


def test_without_a_review_near_misses_are_nowhere(first):
    assert reviews_in(read_plants(first.out)) == dict.fromkeys(DOCKS + WEEDS, "")
    content = page_content(first.out)
    assert len(content["plants"]) == len(list((first.out / "pictures").iterdir())) == 6
    assert content["learning"] is None


def test_the_first_two_questions_are_of_both_kinds(first):
    """The two lowest scores are both docks'."""
    roots = {row["id"]: root for root, row in by_root(first.survey.rows).items()}
    asked = [roots[name] for name in page_content(first.out)["questions"]]
    assert sorted(asked) == sorted(DOCKS + WEEDS)
    assert {root in DOCKS for root in asked[:2]} == {True, False}


def test_earlier_marks_count_when_questions_are_chosen(first, tmp_path):
    roots = {row["id"] - 1: root for root, row in by_root(first.survey.rows).items()}
    kind = DOCKS if roots[first.survey.questions[0]] in DOCKS else WEEDS
    marks = {kind[0]: "dock" if kind is DOCKS else "not dock"}
    review = write_review(tmp_path / "r.jsonl", first.survey, first.out, marks)
    again = run_survey(first.bag, tmp_path / "out", first.model, reviews=[review])
    roots = {row["id"] - 1: root for root, row in by_root(again.rows).items()}
    asked = [roots[row] for row in again.questions]
    assert kind[0] not in asked and asked[0] not in kind


def test_marks_remove_a_listed_weed_and_list_a_near_miss(first, rumex, tmp_path):
    options = "--out", tmp_path / "out", "--model", first.model, "--review", first.review
    said = rumex("survey", first.bag, *options).stderr
    assert "changed 2 of the unmarked plants: 1 removed, 1 added" in said and "Docks: 4" in said
    plants = read_plants(tmp_path / "out")
    assert reviews_in(plants) == {
        **dict.fromkeys(DOCKS[:2], "dock"),
        DOCKS[2]: "",
        FAINT_DOCK: "added by learning",
    }
    assert float(by_root(plants)[FAINT_DOCK]["score"]) > THRESHOLD
    points = json.loads((tmp_path / "out/plants.geojson").read_text())["features"]
    assert [each["properties"]["review"] for each in points] == [p["review"] for p in plants]
    shown = by_root(page_content(tmp_path / "out")["plants"])
    assert shown[WEEDS[2]]["learnt"] == "removed" and FAINT_WEED not in shown


def test_a_user_s_mark_overrules_learning_and_earns_the_survey_no_credit(first, tmp_path):
    second = run_survey(first.bag, tmp_path / "second", first.model, reviews=[first.review])
    overruled = {WEEDS[2]: "dock", FAINT_DOCK: "not dock"}
    later = write_review(tmp_path / "r.jsonl", second, tmp_path / "second", overruled)
    third = run_survey(first.bag, tmp_path / "third", first.model, reviews=[first.review, later])
    assert reviews_in(third.docks) == {
        **dict.fromkeys((*DOCKS[:2], WEEDS[2]), "dock"),
        DOCKS[2]: "",
    }
    assert reviews_in(third.rows)[FAINT_DOCK] == "not dock"
    shown = by_root(page_content(tmp_path / "second")["plants"])
    assert all(shown[weed]["found"] for weed in WEEDS[:2]), "they count as false plants"


def test_a_tap_beside_a_near_miss_lists_it_once(first, tmp_path):
    second = run_survey(first.bag, tmp_path / "second", first.model, reviews=[first.review])
    tap = write_review(tmp_path / "r.jsonl", second, tmp_path / "second", {FAINT_DOCK: "dock"})
    mark = json.loads(tap.read_text())
    assert mark["diameter"] / 2 > 0.16
    tap.write_text(json.dumps(mark | {"offset": [mark["offset"][0] + 0.16, mark["offset"][1]]}))
    third = run_survey(first.bag, tmp_path / "third", first.model, reviews=[first.review, tap])
    assert [row["review"] for row in third.docks] == ["dock", "dock", "", "dock"]


def test_marks_that_the_model_has_learnt_change_nothing_more(first, rumex, tmp_path):
    rumex("learn", first.review, "--model", first.model, "--out", tmp_path / "taught")
    again = run_survey(first.bag, tmp_path / "out", tmp_path / "taught", reviews=[first.review])
    assert "changed 0 of" in again.learning_summary
    assert sorted(by_root(again.docks)) == [*DOCKS, FAINT_DOCK]


def rosette(root, score, length=24):
    angles = np.array([0.3, 2.4, 4.5])
    centers = root + 1.25 * length * np.column_stack([np.cos(angles), np.sin(angles)])
    leaves = zip(centers, angles, strict=True)
    return [straight_leaf(at, length=length, angle=angle, score=score) for at, angle in leaves]


@pytest.fixture
def log(first, tmp_path):
    """Has seen a plant of only doubtful leaves as id 1, beside a sure one."""
    leaves = Leaves.concatenate([*rosette((100, 100), 0.45), *rosette((165, 100), 0.9)])
    detections, image = FrameDetections(leaves, THRESHOLD), np.zeros((200, 300, 3), np.uint8)
    for (x, y), score in zip(leaves.center.astype(int), leaves.score, strict=True):
        image[y - 2 : y + 2, x - 2 : x + 2, int(score > THRESHOLD)] = 255
    assert [len(each.leaves) for each in detections.rosettes] == [3, 0]
    frame = SimpleNamespace(image=image, geometry=SimpleNamespace(window=Window(0, 0, 300, 200)))
    log = EncounterLog(first.survey.drives[0], tmp_path)
    log.add_frame(frame, detections, {0: Sighting(0, 1), 1: Sighting(1, 1)})
    return log


def estimate(first, seconds=1, ahead=1.0, score=0.4):
    stamp = first.survey.drives[0].trajectory.stamps[0] + seconds
    return PlantEstimate(
        np.zeros(3), 1e-4 * np.eye(3), np.array([ahead, 0]), score, 0.1, 3, stamp, stamp
    )


def test_a_plant_of_doubtful_leaves_keeps_them_in_its_picture(first, log):
    log.on_event(Ended(1, None, near_miss=estimate(first)))
    (encounter,) = log.encounters
    shown = np.array(Image.open(encounter.picture.path))
    example = np.array(Image.open(BytesIO(encounter.picture.example.read_bytes())))
    assert encounter.leaves == 3 and not encounter.listed
    assert (shown[..., 0] > 128).sum() == (example[..., 0] > 128).sum() == 3 * 16
    assert (example[..., 1] > 128).sum() < (shown[..., 1] > 128).sum() / 2, "the neighbour's"


def test_looks_are_averaged_by_quality_through_a_merge(first, log):
    looks = [Look(axis, 50) for axis in np.eye(3)]
    log.add_looks([DueLook(0, None, 0.9), DueLook(1, None, 0.3), DueLook(7, None, 0.4)], looks)
    log.on_event(Merged(1, 7))
    log.on_event(Ended(7, estimate(first)))
    (plant,) = merge(log.encounters, drift=0.03)
    assert plant.look.embedding == pytest.approx([0, 0.6, 0.8])


def test_a_near_miss_of_a_listed_plant_leaves_it_as_it_is(first, log):
    log.on_event(Ended(1, None, near_miss=estimate(first)))
    log.on_event(Ended(0, estimate(first, seconds=1.01, ahead=1.01, score=0.8)))
    (alone,), (plant,) = merge(log.encounters[1:], 0.03), merge(log.encounters, 0.03)
    assert (plant.score, plant.sightings) == (alone.score, 3)
    assert (plant.position == alone.position).all() and plant.picture is alone.picture
