"""Gives the teacher's plants a second look, so that look-alikes are not taught as dock."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from rumex_perception.arrays import Floats, size_of
from rumex_perception.console import track
from rumex_perception.plants import find_plants
from rumex_perception.species.encoder import Look
from rumex_perception.species.learning import FEWEST_OF_EACH
from rumex_perception.species.probe import Probe
from rumex_perception.species.second_look import SecondLook
from rumex_training.adaptation.field import FieldFrames
from rumex_training.labels.labels import Labels

# The second look's log-odds of dock, below which a plant is taught as another weed, and below
# which it is ignored. A plant that the look has no say on gets 0.
OTHER_WEED_BELOW, IGNORED_BELOW = -1.5, -0.5
_MOST_DOCK_LIKE = 90  # a percentile of the field's plants


def species_log_odds(
    second_look: SecondLook, frames: FieldFrames, labels: Mapping[int, Labels]
) -> dict[int, list[float]]:
    """For each leaf in these rows of the frames, what the second look makes of its plant."""
    probe, looks = second_look.probe, []
    for row in track(list(labels), "Looking for look-alikes"):
        if plants := find_plants(labels[row].leaves):
            image = frames.full_size(row)
            enlarged = size_of(image)[0] / size_of(frames.images[row])[0] * np.eye(2, 3)
            for plant in plants:
                members = plant.members.transformed(enlarged)
                if probe.has_a_say(members.length.max()):
                    looks.append((row, list(plant.leaves), second_look.look(image, members)))
    bias = _one_sided_bias(probe, (look for *_, look in looks))
    log_odds = {row: np.zeros(len(each.leaves)) for row, each in labels.items()}
    for row, leaves, look in looks:
        log_odds[row][leaves] = probe.log_odds(look) - bias
    return {row: each.tolist() for row, each in log_odds.items()}


def _one_sided_bias(probe: Probe, looks: Iterable[Look]) -> float:
    """Without marks of docks to balance them, marks of other weeds lower every plant's log-odds.

    What they take even from the plants that resemble them least says nothing about species.
    """
    if sum(mark.is_dock for mark in probe.marks) >= FEWEST_OF_EACH:
        return 0.0
    learnt = [probe.learnt_log_odds(look.embedding) for look in looks]
    return min(float(np.percentile(learnt or [0], _MOST_DOCK_LIKE)), 0)


def without_look_alikes(labels: Labels, log_odds: Floats) -> Labels:
    is_weed = log_odds < OTHER_WEED_BELOW
    return replace(
        labels,
        leaves=labels.leaves[~is_weed],
        difficult=(labels.difficult | (log_odds < IGNORED_BELOW))[~is_weed],
        outlines=tuple(labels.outlines[row] for row in np.flatnonzero(~is_weed)),
        other_weeds=labels.other_weeds + tuple(labels.leaves.corners[is_weed]),
    )
