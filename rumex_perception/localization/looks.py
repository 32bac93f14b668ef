"""Which plants of a frame get a second look. The node and the survey share this."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import Leaves
from rumex_perception.mapping import PlantMap, Sighting
from rumex_perception.plants import Plant
from rumex_perception.species.encoder import Look
from rumex_perception.species.second_look import SecondLook


class DueLook(NamedTuple):
    id: int  # in the plant map
    leaves: Leaves
    quality: float  # of the view


def due_looks(
    plant_map: PlantMap,
    associations: Mapping[int, Sighting],
    plants: Sequence[Plant],
    window: Window,
) -> list[DueLook]:
    """The looks that the map wants of a frame, the best view first.

    `plants` are those that the localizer was given.
    """
    views = (
        DueLook(plant_id, plants[row].members, share**2 * view_quality(plants[row], window))
        for plant_id, (row, share) in associations.items()
    )
    wanted = [view for view in views if plant_map.wants_look(view.id, view.quality)]
    return sorted(wanted, key=lambda view: -view.quality)


def take_looks(
    second_look: SecondLook,
    plant_map: PlantMap,
    due: Sequence[DueLook],
    image: Callable[[], RgbImage],
) -> list[Look]:
    """Takes the looks at once, as an offline run can. `image` gives the frame at its full size."""
    looks = [second_look.look(image(), each.leaves) for each in due]
    for each, look in zip(due, looks, strict=True):
        plant_map.add_look(each.id, second_look.probe.log_odds(look), each.quality)
    return looks


def view_quality(plant: Plant, window: Window) -> float:
    """Ranks a plant's views: mainly by how much of it is in view, then by score and leaf count."""
    inside = np.r_[plant.root - window[:2], np.add(window[:2], window[2:]) - plant.root].min()
    wholeness = float(np.clip(inside / max(plant.reach, 1), 0.05, 1))
    return wholeness**2 * plant.score * len(plant.members) ** 0.5
