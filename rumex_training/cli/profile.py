"""`rumex profile`"""

from typing import Annotated

import typer
from rich.table import Table

from rumex_perception.console import console
from rumex_perception.scratch import scratch_folder
from rumex_training.cli import options

_ROWS = {
    "teacher": "The teacher on a frame of 640x480, s",
    "network": "The network's forward and backward, s",
    "step": "A whole step, with loading, s",
    "adaptation": "A whole adaptation, s",
    "accuracy": "Accuracy of its model",
}


def profile(
    steps: Annotated[int, typer.Option(min=1, help="The adaptation's training steps.")] = 200,
    config: Annotated[
        str | None, typer.Option(metavar="NAME_OR_FILE", help="A recipe. Default: fast-adapt.")
    ] = None,
    device: options.DeviceOption = "auto",
) -> None:
    """Time an adaptation to a generated drive. A GPU's results are checked against the CPU's."""
    from rumex_training.jobs.profile import measure
    from rumex_training.training.hardware import Hardware

    chosen, cpu, profiles = Hardware.choose(device), Hardware(), {}
    for hardware in dict.fromkeys([chosen, cpu]):
        with scratch_folder() as work:
            profiles[hardware] = measure(hardware, steps, work, config)
    table = Table("", *(hardware.accelerator for hardware in profiles))
    for field, title in _ROWS.items():
        table.add_row(title, *(f"{getattr(each, field):.3f}" for each in profiles.values()))
    console.print(table)
    if chosen != cpu:
        departures = profiles[chosen].departures_from(profiles[cpu])
        console.print(" ".join(departures) or "The GPU gives the CPU's results.")
        raise typer.Exit(bool(departures))
