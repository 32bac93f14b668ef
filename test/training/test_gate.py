from types import SimpleNamespace

import numpy as np
import pytest
from support.models import straight_leaf

from rumex_perception.errors import RumexError
from rumex_perception.leaves import Leaves
from rumex_perception.plants import FrameDetections
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.gate import Gate, GateMetrics
from rumex_training.adaptation.verdict import Outcome
from rumex_training.labels.labels import Labels
from rumex_training.report.plant_scores import on_marks

ONE_LEAF, NO_LEAF = Labels.of(straight_leaf()), Labels.of(Leaves.empty())


def metrics(source=60, agreement=70, leaves=100, listed=""):
    """`listed` has an x for each held-out mark whose plant the model lists."""
    found = [FrameDetections(straight_leaf(), threshold=0.5)] * leaves
    return GateMetrics(source, agreement, found, [sign == "x" for sign in listed.replace(" ", "")])


def gate(teachers_leaves=100, by_foundation=True, docks=0, others=0):
    marks = [SimpleNamespace(is_dock=row < docks) for row in range(docks + others)]
    return Gate([], FieldFrames([], [], [ONE_LEAF] * teachers_leaves), by_foundation, marks)


def on_held_out_marks(before, after):
    """Both give the docks, and after a space the other plants."""
    docks, others = map(len, before.split(" "))
    return gate(docks=docks, others=others).judge(metrics(listed=before), metrics(listed=after))


@pytest.mark.parametrize("by_foundation", [True, False])
@pytest.mark.parametrize(
    ("after", "outcome", "reason"),
    [
        (metrics(source=56, agreement=69, leaves=120), Outcome.ACCEPTED, "passed every check"),
        (metrics(source=45), Outcome.REJECTED, "Accuracy on the source"),
        (metrics(agreement=60), Outcome.REJECTED, "Agreement"),
        (metrics(leaves=30), Outcome.REJECTED, "Leaves found"),
        (metrics(leaves=400), Outcome.REJECTED, "Leaves found"),
    ],
)
def test_each_check_can_reject(after, outcome, reason, by_foundation):
    verdict = gate(by_foundation=by_foundation).judge(metrics(), after)
    assert (verdict.outcome, verdict.better) == (outcome, False)
    assert reason in verdict.reason


def test_agreement_with_the_teacher_is_no_proof_and_marks_are_asked_for():
    verdict = gate().judge(metrics(agreement=2, leaves=1), metrics(agreement=45, leaves=90))
    assert verdict.headline == "Accepted: no gain is proven"
    assert "Agreement with the foundation teacher went from 2.0 to 45.0" in verdict.reason
    assert "`rumex survey`" in verdict.reason and "--review" in verdict.reason


def test_few_plants_give_no_verdict_unless_the_source_is_forgotten():
    few, judge = metrics(leaves=3), gate(teachers_leaves=3).judge
    assert judge(few, metrics(leaves=4, agreement=0)).outcome is Outcome.TOO_FEW_PLANTS
    assert judge(few, metrics(leaves=4, source=5)).outcome is Outcome.REJECTED


def test_a_model_that_starts_to_see_leaves_in_bare_grass_is_rejected():
    verdict = gate(teachers_leaves=1).judge(metrics(leaves=1), metrics(leaves=20))
    assert verdict.outcome is Outcome.REJECTED
    assert "Leaves found went from 1.0 to 20.0" in verdict.reason


@pytest.mark.parametrize(("sure", "leaves"), [(0, 0), (3, 0), (3, 8), (10, 0), (100, 0)])
def test_a_model_that_went_blind_is_rejected_though_its_false_plants_are_gone(sure, leaves):
    before, after = metrics(leaves=40, listed="x" * 20), metrics(leaves=leaves, listed="-" * 20)
    verdict = gate(sure, others=20).judge(before, after)
    assert (verdict.outcome, verdict.better) == (Outcome.REJECTED, False)
    assert "Leaves found went from 40.0" in verdict.reason


def test_leaves_may_fall_as_far_as_the_teacher_takes_them_for_look_alikes():
    assert gate(20).judge(metrics(leaves=200), metrics(leaves=20)).outcome is Outcome.ACCEPTED


@pytest.mark.parametrize(
    ("before", "after", "headline", "reason"),
    [
        ("xxxx xxxxxx", "xxxx x-----", "better than before", "1 of 6 other plants (6 before)"),
        ("------ ---", "xxxxx- ---", "better than before", "5 of 6 docks (0 before)"),
        ("xxxx xxxxxx", "xxxx xx----", "no gain is proven", "may be chance"),
        ("xxxx xxxxx-", "xxxx -----x", "no gain is proven", "may be chance"),
        ("xxxx xxx", "xxxx xxx", "no gain is proven", "no gain"),
        ("xxxx xxxxxxxxx", "xxx- ---------", "no gain is proven", "misses docks"),
        ("---- xxxxxxxxx", "---- ---------", "no gain is proven", "misses docks"),
        (" x", " -", "no gain is proven", "of each kind"),
        (" xxxxxxxxx", " ---------", "no gain is proven", "of each kind"),
        ("xxxx xxxxxxxxx", "x--- ---------", "Rejected", "Held-out docks listed"),
        ("xxxx x-----", "xxxx xxxx--", "Rejected", "Held-out other plants listed"),
    ],
)
def test_better_takes_marks_of_both_kinds_no_lost_dock_and_more_than_chance(
    before, after, headline, reason
):
    verdict = on_held_out_marks(before, after)
    assert headline in verdict.headline
    assert reason in verdict.reason


def test_the_report_gives_recall_and_precision_with_their_counts():
    marks = on_held_out_marks("xxx- xxxxx-", "xxxx x-----").marks
    recall, precision, *_ = on_marks(marks, (0.5, 0.5)).rows.values()
    assert recall == ["75% (3 of 4)", "100% (4 of 4)"]
    assert precision == ["38% (3 of 8)", "80% (4 of 5)"]
    only_docks = on_held_out_marks("xxx- ", "xxxx ").marks
    assert "unknown" in list(on_marks(only_docks, (0.5, 0.5)).rows.values())[1][1]


def numbered(count, labels=()):
    return FieldFrames(list(range(count)), [None] * count, list(labels))


@pytest.mark.parametrize("count", [4, 5, 24, 160])
def test_held_out_frames_are_never_trained_on(count):
    taught, held = numbered(count).held_out()
    assert 0 < len(held) <= len(taught)
    assert np.abs(np.subtract.outer(taught, held)).min() == (2 if count == 160 else 1)


def test_too_few_frames_are_refused():
    with pytest.raises(RumexError, match="Only 3"):
        numbered(3).held_out()


def test_the_teachers_labels_choose_the_frames_and_some_grass_stays():
    frames = numbered(150, [ONE_LEAF if row % 5 == 0 else NO_LEAF for row in range(150)])
    kept = frames.mostly_plants()
    assert [len(labels.leaves) for labels in kept.pseudo_labels] == [n % 5 == 0 for n in kept.names]
    assert set(range(0, 150, 5)) < set(kept.names)
    assert len(kept) == 40
