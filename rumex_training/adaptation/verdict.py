"""What the gate decides, and the evidence that it gives."""

import math
from dataclasses import dataclass
from enum import Enum

from rumex_perception.arrays import Bools
from rumex_perception.species.learning import MarkTally

FEWEST_OF_EACH = 3  # held-out plants of each kind, without which no gain is shown
_CHANCE = 0.05  # the sign test's one-sided significance level


class Outcome(str, Enum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    TOO_FEW_PLANTS = "too few plants to judge"


@dataclass(frozen=True)
class Check:
    name: str
    before: float
    after: float
    lowest: float = -math.inf
    highest: float = math.inf

    @property
    def passed(self) -> bool:
        return self.lowest <= self.after <= self.highest

    @property
    def limits(self) -> str:
        if self.highest == math.inf:
            return f"at least {self.lowest:.1f}"
        if self.lowest == -math.inf:
            return f"at most {self.highest:.1f}"
        return f"{self.lowest:.1f} to {self.highest:.1f}"

    def __str__(self) -> str:
        return f"{self.name} went from {self.before:.1f} to {self.after:.1f}"


@dataclass(frozen=True)
class MarkComparison:
    """How the old model and the new one do on the user's held-out marks and example pictures."""

    marked: MarkTally
    before: MarkTally
    after: MarkTally
    mended: int  # plants that only the new model gets right
    broken: int  # plants that only the old model gets right

    @classmethod
    def of(cls, is_dock: Bools, before: Bools, after: Bools) -> "MarkComparison":
        """`before` and `after` say which of the plants each model lists."""
        marked, old, new = (MarkTally.of(each, is_dock) for each in (is_dock | True, before, after))
        changed = before != after
        mended, broken = (int((changed & (each == is_dock)).sum()) for each in (after, before))
        return cls(marked, old, new, mended, broken)

    @property
    def checks(self) -> list[Check]:
        """A count may worsen by its square root, as it would by chance."""
        checks = []
        (docks, others), after = self.before, self.after
        if self.marked.docks:
            lowest = docks - math.isqrt(docks)
            checks.append(Check("Held-out docks listed", docks, after.docks, lowest))
        if self.marked.other_plants:
            name, highest = "Held-out other plants listed", others + max(math.isqrt(others), 1)
            checks.append(Check(name, others, after.other_plants, highest=highest))
        return checks

    @property
    def doubt(self) -> str | None:
        """Why these marks don't show the new model to be better. None if they do."""
        if min(self.marked) < FEWEST_OF_EACH:
            return f"Showing a gain takes at least {FEWEST_OF_EACH} held-out plants of each kind."
        if self.after.docks < max(self.before.docks, 1):
            return "It misses docks, so it is not better."
        if self.mended <= self.broken:
            return "That is no gain."
        changed = self.mended + self.broken
        as_uneven = sum(math.comb(changed, count) for count in range(self.broken + 1))
        return "So small a gain may be chance." if as_uneven / 2**changed > _CHANCE else None

    def __str__(self) -> str:
        marked, before, after = self.marked, self.before, self.after
        return (
            f"Of the held-out marks, it lists {after.docks} of {marked.docks} docks "
            f"({before.docks} before) and {after.other_plants} of {marked.other_plants} other "
            f"plants ({before.other_plants} before)."
        )


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    checks: tuple[Check, ...] = ()
    marks: MarkComparison | None = None  # None if no mark was held out

    @property
    def better(self) -> bool:
        return self.outcome is Outcome.ACCEPTED and bool(self.marks and not self.marks.doubt)

    @property
    def headline(self) -> str:
        if self.outcome is Outcome.ACCEPTED:
            return "Accepted: " + ("better than before" if self.better else "no gain is proven")
        return self.outcome.value.capitalize()


DIVERGED = Verdict(Outcome.REJECTED, "Training diverged. Lower the recipe's learning rate.")
