"""What judges a model is kept from everything that teaches it."""

import numpy as np
import pytest
from support.bags import texture

from rumex_perception.detector import Detector
from rumex_perception.imaging.photos import write_photo
from rumex_perception.inference.model import STARTER
from rumex_perception.recordings import Field, Frame
from rumex_perception.recordings.video.writer import video_writer
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.marks import MarkSplit, after_learning
from rumex_training.data.examples import SortedPicture, sorted_pictures
from rumex_training.data.sources import Sources
from rumex_training.jobs.split import FrameSplit
from rumex_training.synthesis.scrolling import scrolling_scenes


def photos(folder, seeds):
    folder.mkdir()
    for number, seed in enumerate(seeds):
        write_photo(folder / f"{number:02}.png", texture(seed, (32, 32)))
    return folder


def keys(pictures):
    return {picture.key for picture in pictures}


@pytest.mark.parametrize("seeds", [[1], [1] * 5], ids=["one picture", "copies of it"])
def test_a_picture_that_is_trained_on_is_never_judged(seeds, tmp_path):
    split = MarkSplit.of(sorted_pictures([], [photos(tmp_path / "weeds", seeds)]), None)
    assert (len(split.teaching), len(split.held_out)) == (1, 0)


def test_two_fifths_of_each_kind_are_held_out(tmp_path):
    docks, weeds = photos(tmp_path / "docks", range(10)), photos(tmp_path / "weeds", range(10, 15))
    split = MarkSplit.of(sorted_pictures([docks], [weeds]), None)
    assert sorted(each.is_dock for each in split.held_out) == [False] * 2 + [True] * 4
    assert len(keys(split.teaching) - keys(split.held_out)) == 9


def test_a_videos_judged_frames_are_far_from_each_other_and_from_those_that_teach(tmp_path):
    with video_writer(tmp_path / "weeds.mp4", 5, overwrite=False) as add:
        for seed in range(60):
            add(texture(seed, (64, 64)))
    split = MarkSplit.of(sorted_pictures([], [tmp_path / "weeds.mp4"]), None)
    judged, teaching = ([each.time for each in part] for part in (split.held_out, split.teaching))
    assert len(judged) >= 4
    assert np.diff(judged).min() >= 1
    assert np.abs(np.subtract.outer(judged, teaching)).min() >= 1


def test_what_the_starting_model_has_learnt_is_not_judged(tmp_path):
    for number, image in enumerate(scrolling_scenes(3)):
        write_photo(tmp_path / f"{number}.jpg", image)
    pictures = sorted_pictures([tmp_path], [])
    probe = after_learning(Detector.open(STARTER), pictures).second_look.probe
    assert MarkSplit.of(pictures, None).held_out
    assert not MarkSplit.of(pictures, probe).held_out


def test_a_judged_picture_is_not_trained_on_as_a_frame_of_the_field(tmp_path):
    frames = list(Field.open([photos(tmp_path / "field", range(8))]))
    judged = sorted_pictures([], [photos(tmp_path / "weeds", [2, 5, 99])])
    split = FrameSplit(FieldFrames([], []), list(range(7)), [7])
    assert split.away_from(judged, frames).training == [0, 1, 3, 4, 6]


def test_the_frames_around_a_judged_mark_are_not_trained_on():
    frames = [Frame("bag", n, None, lambda n=n: (1000 + n) * 10**9) for n in range(12)]
    mark = SortedPicture(True, None, None, "key", is_mark=True, time=1005.5)
    split = FrameSplit(FieldFrames([], []), list(range(11)), [11])
    assert split.away_from([mark], frames).training == [0, 1, 2, 3, 8, 9, 10]


@pytest.mark.parametrize(("count", "checked"), [(1, 0), (5, 1), (60, 3)])
def test_the_source_is_never_checked_on_its_training_images(count, checked, source):
    images = Sources.open([source], 0).train[0][:count]
    rest, check_set = Sources((), "", [images], [], [], []).with_check_set()
    assert len(check_set) == checked
    assert not set(check_set) & set(rest.train[0])
