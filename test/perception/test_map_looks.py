"""How the plant map asks for second looks, and what their answers do."""

from dataclasses import replace

import pytest

from rumex_perception.mapping import Confirmed, Ended
from rumex_training.synthesis.drive import DRIVES, localize, localizers_for

DRIVE = DRIVES["no depth"]
DOCKS = len(DRIVE.pasture.places)


def drive_with(log_odds, drive=DRIVE):
    """Returns the events and the ids that were looked at. None stands for a look that is lost."""
    [localizer], events, looked_at = localizers_for(drive), [], []
    plant_map = localizer.plant_map
    plant_map.awaits_looks = True
    plant_map.subscribe(events.append)
    for _, result in localize(drive, localizers=[localizer]):
        for plant_id in result.associations:
            if plant_map.wants_look(plant_id, quality=0.8):
                looked_at.append(plant_id)
                if log_odds is not None:
                    plant_map.add_look(plant_id, log_odds, quality=0.8)
    plant_map.reset()
    return events, looked_at


def ended(events, kind):
    return [plant for each in events if isinstance(each, Ended) if (plant := getattr(each, kind))]


def test_a_plant_is_looked_at_only_a_few_times_in_its_life():
    events, looked_at = drive_with(0.0)
    assert len(ended(events, "plant")) == len(set(looked_at)) == DOCKS
    assert all(2 <= looked_at.count(plant_id) <= 4 for plant_id in looked_at)
    assert min(plant.sightings for plant in ended(events, "plant")) > 8


@pytest.mark.parametrize("log_odds", [-4.0, None])
def test_another_species_is_never_listed_and_nor_is_a_plant_without_a_look(log_odds):
    events, looked_at = drive_with(log_odds)
    assert len(set(looked_at)) == DOCKS
    assert not [event for event in events if isinstance(event, Confirmed)]
    assert len(ended(events, "near_miss")) == (0 if log_odds is None else DOCKS)


def test_a_look_can_list_a_plant_that_the_first_look_doubted():
    faint = replace(DRIVE, pasture=replace(DRIVE.pasture, leaf_score=0.45))
    assert not ended(drive_with(0.0, faint)[0], "plant")
    assert len(ended(drive_with(2.0, faint)[0], "plant")) == DOCKS
