"""A review's marks: a later survey obeys them, and adaptation gets their pictures."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.oracle import picture_of, write_oracle_model
from support.survey import SHORT, SIZE, only, run_survey, specimen, write_true_bag

from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import read_photo
from rumex_perception.poses import inverse, transform_points
from rumex_perception.recordings import Field
from rumex_perception.survey.review import read_marks, review_pictures
from rumex_training.synthesis.drive import (
    read_plants,
    records_of,
    score_survey,
    survey_drive,
    without,
    write_records,
)

DRIVE = SHORT.with_pasture(roots=[(1.0, -0.1), (1.7, 0.4), (2.4, -0.2), (1.1, 1.0)])
VERDICTS = {1: "not dock", 2: "dock"}  # by row of the roots


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_oracle_model(tmp_path_factory.mktemp("oracle") / "model", SIZE)


def review_of(drive, verdicts, model, folder, bag=None):
    """The survey itself is deleted, as its user may do."""
    run_survey(bag or write_true_bag(drive, folder / "first.mcap"), folder / "first", model)
    plants = read_plants(folder / "first")
    marks = [
        specimen(folder / "first", plant) | {"verdict": verdicts[root]}
        for plant, root in zip(plants, score_survey(drive, plants).nearest, strict=True)
        if root in verdicts
    ]
    assert len(marks) == len(verdicts)
    shutil.rmtree(folder / "first")
    (folder / "review.jsonl").write_text("".join(json.dumps(mark) + "\n" for mark in marks))
    return folder / "review.jsonl"


@pytest.fixture(scope="module")
def review(model, tmp_path_factory):
    return review_of(DRIVE, VERDICTS, model, tmp_path_factory.mktemp("review"))


def verdicts_after(bag, reviews, model, out):
    """For each root of DRIVE that is listed, what its row says."""
    run_survey(bag, out, model, reviews=reviews)
    plants = read_plants(out)
    result = score_survey(DRIVE, plants)
    assert result.errors.max() < 0.05 and result.times.max() == 1
    return dict(zip(result.nearest.tolist(), (plant["review"] for plant in plants), strict=True))


def test_marks_outlive_new_ids_and_a_model_that_misses_their_dock(review, model, tmp_path):
    bag = write_true_bag(only(DRIVE, [1, 3]), tmp_path / "a.mcap")
    assert verdicts_after(bag, [review], model, tmp_path / "out") == {2: "dock", 3: ""}
    assert '"review":"not dock"' in (tmp_path / "out/survey.html").read_text(), "to be undone"


def test_marks_hold_on_another_day_but_bring_no_weeded_dock_back(review, model, tmp_path):
    later = replace(DRIVE, start=SHORT.start + 86400, seed=3)
    bag = write_true_bag(only(later, [0, 1, 3]), tmp_path / "a.mcap")
    assert verdicts_after(bag, [review], model, tmp_path / "out") == {0: "", 3: ""}
    assert '"verdict": "dock"' in (tmp_path / "out/review-data/earlier.js").read_text()


def test_marks_hold_without_gnss(review, model, tmp_path):
    bag = write_true_bag(only(DRIVE, [0, 2]), tmp_path / "a.mcap", without("fix"))
    run_survey(bag, tmp_path / "out", model, reviews=[review])
    assert [plant["review"] for plant in read_plants(tmp_path / "out")] == ["", "dock"]


def test_a_later_review_overrules_an_earlier_one(review, model, tmp_path):
    second = tmp_path / "review (1).jsonl"  # as an editor on Windows would leave it
    changed = review.read_text().replace("not dock", "dock").replace("\n", "\r\n\r\n")
    second.write_text(changed, "utf-8-sig")
    verdicts = verdicts_after(
        review.with_name("first.mcap"), [review, second], model, tmp_path / "o"
    )
    assert verdicts == {0: "", 1: "dock", 2: "dock", 3: ""}
    assert [len(each) for each in review_pictures([review, second])] == [2, 0]


def test_a_mark_is_read_by_the_stored_format_alone(review, model, tmp_path):
    """In saved reviews, `offset` is metres ahead of the robot at `time`, and to its left."""
    time = DRIVE.route.seconds - 1.5  # on the way back, so that the robot's heading matters
    offset = transform_points(inverse(DRIVE.pose(time)), DRIVE.pasture.places[3])[:2].tolist()
    mark = {
        **{"time": DRIVE.start + time, "offset": offset, "degrees": None, "deviation": 0.5},
        **{"diameter": 0.5, "leaves": 6, "score": 0.9, "sightings": 3, "root": [0.5, 0.5]},
        **{"frame_size": SIZE, "picture": read_marks([review])[0].picture, "verdict": "not dock"},
    }
    saved = tmp_path / "saved.jsonl"
    saved.write_text(json.dumps(mark))
    verdicts = verdicts_after(review.with_name("first.mcap"), [saved], model, tmp_path / "out")
    assert verdicts == {0: "", 1: "", 2: ""}

    again = tmp_path / "again.jsonl"  # another release may round the same sighting differently
    again.write_text(json.dumps(mark | {"offset": [x + 1e-14 for x in offset], "verdict": "dock"}))
    assert [each.verdict for each in read_marks([saved, again])] == ["dock"]


def test_pictures_are_whole_frames_that_adaptation_reads(review):
    dock, not_dock = review_pictures([review])
    assert review_pictures([review]) == (dock, not_dock)
    for paths, verdict in (dock, "dock"), (not_dock, "not dock"):
        (frame,) = Field.open(paths)
        (mark,) = (mark for mark in read_marks([review]) if mark.verdict == verdict)
        image, crop = frame.image(), mark.image()
        assert image.shape[1::-1] == SIZE
        top, left = np.subtract(image.shape, crop.shape)[:2] // 2
        middle = image[top : top + len(crop), left : left + crop.shape[1]]
        assert np.abs(middle.astype(int) - crop).mean() < 3, "at the camera's own scale"


def test_a_neighbour_is_not_taught_with_a_plant(model, tmp_path):
    drive = survey_drive(1, 3).with_pasture(roots=[(1.5, -0.15), (1.5, 0.25)])

    def picture(frame):
        """The first plant's veins are red and the second's are blue."""
        image = drive.picture(frame.time)
        for owner in 0, 1:
            for line in only(drive, [owner]).leaves(frame.time).keypoints:
                for x, y in line[3:].astype(int).clip(2).tolist():
                    image[y - 2 : y + 2, x - 2 : x + 2] = (255, 0, 0) if owner == 0 else (0, 0, 255)
        return picture_of(drive.leaves(frame.time), image)

    def counts(image):
        return [((image[..., c] > 180) & (image[..., 1] < 60)).sum() for c in (0, 2)]

    bag = write_records(tmp_path / "pair.mcap", records_of(drive, picture=picture))
    run_survey(bag, tmp_path / "out", model)
    plants = read_plants(tmp_path / "out")
    first = plants[score_survey(drive, plants).nearest.tolist().index(0)]
    red, blue = counts(read_photo(tmp_path / "out" / first["picture"]))
    assert red > 100 and blue > 20, "the gallery shows both"
    (mark,) = read_marks([review_of(drive, {0: "not dock"}, model, tmp_path, bag)])
    kept_red, kept_blue = counts(mark.image())
    assert kept_red > 0.9 * red and kept_blue == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: "", "holds no marks"),
        (lambda text: "id,latitude\n1,55\n", "line 1, is not JSON"),
        (lambda text: text[:-50], "line 2, is not JSON"),
        (lambda text: text.replace('"dock"', '"maybe"'), "verdict = maybe"),
        (lambda text: text.replace("[320, 180]", "[99999, 99999]"), "frame_size"),
        (lambda text: text.replace('"picture": "', '"picture": "!'), "is damaged"),
        (lambda text: text.replace('"picture": "/9j/', '"picture": "AAAA'), "picture of the plant"),
    ],
)
def test_a_wrong_file_is_named(review, tmp_path, spoil, cause):
    (tmp_path / "review.jsonl").write_text(spoil(review.read_text()))
    with pytest.raises(RumexError, match=cause):
        review_pictures([tmp_path / "review.jsonl"])


def test_a_review_from_the_first_release_is_obeyed(model, tmp_path):
    """The file was saved from that release's page, for DRIVE and with VERDICTS."""
    released = Path(__file__).parents[1] / "support" / "released_review.jsonl"
    bag = write_true_bag(only(DRIVE, [0, 1, 3]), tmp_path / "a.mcap")
    assert verdicts_after(bag, [released], model, tmp_path / "out") == {0: "", 2: "dock", 3: ""}
    assert [len(each) for each in review_pictures([released])] == [1, 1]
    assert sorted(mark.example().is_dock for mark in read_marks([released])) == [False, True]
