"""Options that the commands which train share."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer

from rumex_training.training.schedule import Budget

OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")]
SourceOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DATA",
        help="Labelled images; may be repeated. "
        "Default: RumexLeaves' iNaturalist part once fetched, else generated scenes.",
    ),
]
DockOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="PICTURES", help="Examples of dock, without labels; may be repeated."),
]
NotDockOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="PICTURES", help="Examples of what is no dock; may be repeated."),
]
FoundationOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A foundation teacher. Default: the starter's."),
]
StepsOption = Annotated[int | None, typer.Option(min=1, help="Train for this many steps.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The seed for all random choices.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"], typer.Option(help="The device to train on.")
]
DevicesOption = Annotated[int, typer.Option(min=1, help="GPUs, or CPU processes, on each machine.")]
NodesOption = Annotated[int, typer.Option(min=1, help="Machines; run the command on each.")]


def budget_of(steps: int | None, minutes: float | None, default: Budget) -> Budget:
    if steps is None and minutes is None:
        return default
    return Budget(steps or math.inf, 60 * minutes if minutes else math.inf)
