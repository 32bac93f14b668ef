"""What marks teach a probe, on made-up embeddings of two species."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumex_perception.scores import log_odds_of
from rumex_perception.species.encoder import Look
from rumex_perception.species.learning import QUESTIONS, choose_questions, learn
from rumex_perception.species.probe import LearntMark, LinearProbe, Probe, packed

WIDTH = 96
NEUTRAL = LinearProbe(direction=packed(np.zeros(WIDTH)), bias=0, most=1)
PROBE = Probe(encoder="", small_leaves=NEUTRAL, large_leaves=NEUTRAL)
DOCK, DANDELION = 1, 2
LISTED = 0.5  # the log-odds that the detector gives to every plant


def looks_at(species, count, seed=0, leaf_length=80):
    """All share what the field looks like, as real embeddings do."""
    vectors = np.random.default_rng([species, seed]).normal(0, 0.05, (count, WIDTH))
    vectors[:, 0], vectors[:, species] = 0.7, 0.5
    return [Look(each / np.linalg.norm(each), leaf_length) for each in vectors]


def marks_of(looks, is_dock):
    return [
        LearntMark(
            key=packed(look.embedding),
            is_dock=verdict,
            embedding=packed(look.embedding),
            leaf_length=look.leaf_length,
            log_odds=LISTED,
        )
        for look, verdict in zip(looks, np.resize(is_dock, len(looks)).tolist(), strict=True)
    ]


def share_listed(lesson, looks):
    limit = log_odds_of(lesson.threshold)
    return np.mean([LISTED + lesson.probe.log_odds(look) > limit for look in looks])


BOTH = marks_of(looks_at(DOCK, 10), True) + marks_of(looks_at(DANDELION, 10), False)


def test_twenty_marks_tell_unmarked_plants_apart():
    lesson = learn(PROBE, 0.5, BOTH)
    assert share_listed(lesson, looks_at(DOCK, 50, seed=1)) == 1
    assert share_listed(lesson, looks_at(DANDELION, 50, seed=1)) == 0
    assert (lesson.before, lesson.after, lesson.mistakes) == ((10, 10), (10, 0), (10, 0))


def test_marking_only_the_mistakes_does_not_cost_the_docks():
    lesson = learn(PROBE, 0.5, marks_of(looks_at(DANDELION, 20), False))
    assert lesson.threshold == pytest.approx(0.5)
    assert share_listed(lesson, looks_at(DOCK, 50)) == 1
    assert share_listed(lesson, looks_at(DANDELION, 50, seed=1)) < 0.2


def test_the_size_of_the_leaves_is_learnt_too():
    large, small = looks_at(DOCK, 10, leaf_length=120), looks_at(DOCK, 10, 1, leaf_length=35)
    lesson = learn(PROBE, 0.5, marks_of(large, True) + marks_of(small, False))
    assert share_listed(lesson, looks_at(DOCK, 20, 2, leaf_length=110)) == 1
    assert share_listed(lesson, looks_at(DOCK, 20, 2, leaf_length=40)) == 0


def test_marks_that_follow_no_rule_show_no_gain():
    verdicts = np.random.default_rng(0).permutation(200) < 100
    before, after = learn(PROBE, 0.5, marks_of(looks_at(DOCK, 200), verdicts)).mistakes
    assert before == 100
    assert after > 85


def test_the_threshold_rises_if_most_listed_plants_are_no_dock():
    marks = marks_of(looks_at(DOCK, 40), [True, False, False, False])
    assert learn(PROBE, 0.5, marks).threshold > 0.505


def test_learning_in_parts_or_twice_is_as_learning_once():
    whole, first = learn(PROBE, 0.4, BOTH), learn(PROBE, 0.4, BOTH[5:])
    second = learn(first.probe, first.threshold, BOTH[:8])
    assert second.marked == (5, 0), "marks that it had already would flatter the tally"
    assert second.threshold == pytest.approx(whole.threshold)
    for look in looks_at(DANDELION, 3, seed=1):
        assert second.probe.log_odds(look) == pytest.approx(whole.probe.log_odds(look), abs=1e-4)


def test_a_later_verdict_replaces_an_earlier_one():
    [look] = looks_at(DOCK, 1)
    wrong = learn(PROBE, 0.5, marks_of([look], False))
    right = learn(wrong.probe, wrong.threshold, marks_of([look], True))
    assert (share_listed(wrong, [look]), share_listed(right, [look])) == (0, 1)
    assert len(right.probe.marks) == 1


def test_questions_reach_a_rare_kind_of_plant_before_repeating_a_common_one():
    looks = looks_at(DOCK, 95) + looks_at(DANDELION, 5, leaf_length=40)
    margins = np.r_[np.full(95, 0.2), np.full(5, 1.0)]  # the rare kind scores highest
    asked = choose_questions(looks, margins, np.zeros(100, bool))
    assert any(row >= 95 for row in asked[:8])


@given(st.lists(st.booleans(), max_size=40))
def test_questions_are_distinct_unmarked_plants(flags):
    marked = np.array(flags, bool)
    asked = choose_questions(looks_at(DOCK, len(flags)), np.zeros(len(flags)), marked)
    assert len(set(asked)) == len(asked) == min(QUESTIONS, (~marked).sum())
    assert not marked[asked].any()
