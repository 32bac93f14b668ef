"""The plan of a comparison: its methods, recipe, budget and seeds, as read from YAML."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from rumex_perception.errors import RumexError
from rumex_perception.validation import explain
from rumex_training.adaptation.names import Method
from rumex_training.recipe import CONFIGS, Recipe, Section, read_config
from rumex_training.training.schedule import Budget


class Row(Section, frozen=True):
    name: str
    method: Method
    changes: dict[str, Any] = Field(default_factory=dict)  # overrides for the recipe
    published: dict[str, float] = Field(default_factory=dict)


class Plan(Section, frozen=True):
    title: str
    recipe: str = "fast-adapt"
    start: Literal["model", "imagenet"] = "model"
    minutes: PositiveFloat | None = None  # for each run; by default the recipe's steps apply
    seeds: PositiveInt = 3
    split: Literal["val", "test"] = "test"  # the split to score, if the field has splits
    rows: tuple[Row, ...] = ()
    # For a table of domain statistics: each statistic's published value for source and field.
    statistics: dict[str, tuple[float, float]] = Field(default_factory=dict)

    @classmethod
    def load(cls, name_or_file: str) -> Plan:
        try:
            plan = cls.model_validate(read_config(name_or_file, CONFIGS / "tables"))
        except ValidationError as error:
            raise RumexError(f"{name_or_file} is not a comparison. {explain(error)}") from None
        if len({row.name for row in plan.rows}) < len(plan.rows):
            raise RumexError(f"{name_or_file} has two rows of one name. Rename one.")
        for row in plan.rows:  # checked now, so that a mistake does not show hours later
            Recipe.load(plan.recipe).changed(row.changes, origin=f"Row '{row.name}'")
        return plan

    @property
    def budget(self) -> Budget:
        if self.minutes:
            return Budget(seconds=60 * self.minutes)
        return Budget(Recipe.load(self.recipe).steps)

    def rows_named(self, names: Sequence[str]) -> list[Row]:
        """The rows with these names, or all rows if no name is given."""
        known = {row.name: row for row in self.rows}
        if unknown := set(names) - set(known):
            raise RumexError(f"There is no row '{unknown.pop()}'. There are: {', '.join(known)}.")
        return [known[name] for name in names or known]
