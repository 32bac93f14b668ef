"""What the second looks at one plant have said about its species."""

from dataclasses import dataclass

_MOST_LOOKS = 4
_BETTER_VIEW = 1.5  # the factor in quality that earns another look at once
_LATER = 3  # or else, the factor in sightings


@dataclass(frozen=True)
class SpeciesEvidence:
    looks: int = 0
    log_odds: float = 0.0  # their mean, weighted by each view's quality
    weight: float = 0.0
    best_quality: float = 0.0
    sightings: int = 0  # that the plant had at the last look

    def wants_look(self, quality: float, sightings: int) -> bool:
        is_better = quality > _BETTER_VIEW * self.best_quality
        # The last look is kept for a better view, such as one that shows the whole plant.
        is_later = sightings >= _LATER * max(self.sightings, 1) and self.looks < _MOST_LOOKS - 1
        return self.looks < _MOST_LOOKS and (is_better or is_later)

    def __add__(self, other: "SpeciesEvidence") -> "SpeciesEvidence":
        weight = self.weight + other.weight
        total = self.weight * self.log_odds + other.weight * other.log_odds
        return SpeciesEvidence(
            self.looks + other.looks,
            total / weight if weight else 0.0,
            weight,
            max(self.best_quality, other.best_quality),
            max(self.sightings, other.sightings),
        )
