"""Gives the teacher's plants a second look, so that look-alikes are not taught as dock."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rumex_perception.arrays import Floats, size_of
from rumex_perception.console import track
from rumex_perception.plants import find_plants
from rumex_perception.species.second_look import SecondLook
from rumex_training.adaptation.field import FieldFrames
from rumex_training.labels.labels import Labels

# The second look's log-odds of dock, below which a plant is taught as another weed, and below
# which it is ignored.
OTHER_WEED_BELOW, IGNORED_BELOW = -1.5, -0.5


def species_log_odds(
    second_look: SecondLook, frames: FieldFrames, labels: Mapping[int, Labels]
) -> dict[int, list[float]]:
    """For each leaf in these rows of the frames, what the second look makes of its plant."""
    log_odds = {row: np.zeros(len(each.leaves)) for row, each in labels.items()}
    for row in track(list(labels), "Looking for look-alikes"):
        if plants := find_plants(labels[row].leaves):
            image = frames.full_size(row)
            enlarged = size_of(image)[0] / size_of(frames.images[row])[0] * np.eye(2, 3)
            for plant in plants:
                look = second_look.look(image, plant.members.transformed(enlarged))
                log_odds[row][list(plant.leaves)] = second_look.probe.log_odds(look)
    return {row: each.tolist() for row, each in log_odds.items()}


def without_look_alikes(labels: Labels, log_odds: Floats) -> Labels:
    is_weed = log_odds < OTHER_WEED_BELOW
    return replace(
        labels,
        leaves=labels.leaves[~is_weed],
        difficult=(labels.difficult | (log_odds < IGNORED_BELOW))[~is_weed],
        outlines=tuple(labels.outlines[row] for row in np.flatnonzero(~is_weed)),
        other_weeds=labels.other_weeds + tuple(labels.leaves.corners[is_weed]),
    )
