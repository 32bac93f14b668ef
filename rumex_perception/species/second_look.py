"""A model's encoder and probe together."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.leaves import Leaves
from rumex_perception.plants import find_plants
from rumex_perception.scores import shifted
from rumex_perception.species.crops import LeafCrops
from rumex_perception.species.encoder import Encoder, Look
from rumex_perception.species.probe import Probe

FAINTEST_LEAF = 0.2  # that is taken to be part of a plant
FAINTEST_PLANT = 0.3  # that is looked at


@dataclass(frozen=True)
class SecondLook:
    encoder: Encoder
    probe: Probe

    def look(self, image: RgbImage, leaves: Leaves) -> Look:
        """Looks at the plant that has these leaves."""
        return self.encoder.look(LeafCrops.of(image, leaves))

    def rescored(self, image: Callable[[], RgbImage], leaves: Leaves) -> Leaves:
        """Looks at each plant, and scales its leaves' scores to give the best its probability."""
        score, rows = leaves.score.copy(), np.flatnonzero(leaves.score > FAINTEST_LEAF)
        for plant in find_plants(leaves[rows]):
            if plant.score > FAINTEST_PLANT:
                log_odds = self.probe.log_odds(self.look(image(), plant.members))
                score[rows[list(plant.leaves)]] *= shifted(plant.score, log_odds) / plant.score
        return replace(leaves, score=score)
