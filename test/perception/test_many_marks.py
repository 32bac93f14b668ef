"""A large review costs no more for each mark than a small one."""

from types import SimpleNamespace

import numpy as np
from support.bags import texture
from support.reviews import mark_of

from rumex_perception.recordings.drive import Trajectory
from rumex_perception.species.learning import MOST_MARKS
from rumex_perception.survey.review import marks_to_learn, plant_index

PLANT = SimpleNamespace(leaves=[0], score=0.9, root=np.array([4, 4]))
MARK = mark_of(texture(0, (8, 8)), PLANT, is_dock=True, time=0)
PARKED = SimpleNamespace(trajectory=Trajectory(np.arange(2.0), np.zeros((2, 2)), *np.zeros((2, 2))))


def plant_at(place):
    seen = SimpleNamespace(position=place, last_seen=0, listed=True)
    return SimpleNamespace(deviation=0.02, encounters=[seen])


def test_a_mark_finds_the_nearest_plant_without_looking_at_far_ones(monkeypatch):
    places, marked = np.random.default_rng(0).uniform(-5, 5, (2, 1000, 2))
    index = plant_index.PlantIndex([plant_at(place) for place in places[:500]])
    for place in places[500:]:
        index.add(plant_at(place))
    compared, associate = [], plant_index.associate

    def counting(offsets, covariances):
        compared.append(offsets.shape[1])
        return associate(offsets, covariances)

    monkeypatch.setattr(plant_index, "associate", counting)
    rows = [index.in_pass(PARKED, MARK.model_copy(update={"offset": at})) for at in marked]
    distances = np.linalg.norm(marked[:, None] - places, axis=2)
    assert rows == [d.argmin() if d.min() < plant_index.SAME_PLANT else None for d in distances]
    assert max(compared) < 20


def test_only_the_marks_that_a_model_keeps_are_looked_at(caplog):
    caplog.set_level("INFO", "rumex_perception")
    marks = [MARK.model_copy(update={"picture": str(n)}) for n in range(MOST_MARKS + 50)]
    assert marks_to_learn(marks[:MOST_MARKS]) == marks[:MOST_MARKS] and not caplog.text
    corrected = marks[-1].model_copy(update={"time": 9, "verdict": "not dock"})
    assert marks_to_learn([*marks, corrected]) == [*marks[50:-1], corrected]
    assert f"the last {MOST_MARKS} of" in caplog.text
