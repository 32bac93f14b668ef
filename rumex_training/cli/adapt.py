"""`rumex adapt`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.cli.options import FieldArgument, ModelOption, RegionOption, TopicOption
from rumex_perception.console import console
from rumex_training.adaptation.names import DEFAULT_METHOD, Method
from rumex_training.cli import options
from rumex_training.training.schedule import Budget

NOT_ACCEPTED = 3  # the exit status


def adapt(
    field: FieldArgument,
    out: options.OutOption,
    source: options.SourceOption = None,
    model: ModelOption = None,
    method: Annotated[Method, typer.Option(help="How to adapt.")] = DEFAULT_METHOD,
    minutes: Annotated[
        float | None, typer.Option(min=0.1, help="For the whole command. Default: 10.")
    ] = None,
    steps: options.StepsOption = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_FILE", help="A recipe. Default: fast-adapt or paper-adapt."),
    ] = None,
    topic: TopicOption = None,
    roi: RegionOption = None,
    gate: Annotated[
        bool, typer.Option(help="Write the model only if it passes the checks.")
    ] = True,
    dock: options.DockOption = None,
    not_dock: options.NotDockOption = None,
    review: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Marks saved in survey.html; may be repeated."),
    ] = None,
    foundation: options.FoundationOption = None,
    seed: options.SeedOption = 0,
    device: options.DeviceOption = "auto",
    devices: options.DevicesOption = 1,
    nodes: options.NodesOption = 1,
) -> None:
    """Adapt a model to a field, without labels. If interrupted, the same command resumes."""
    started = time.monotonic()  # taken first, because importing torch counts towards --minutes
    from rumex_training.jobs.adapt import Adaptation
    from rumex_training.training.hardware import Hardware

    job = Adaptation(
        paths=tuple(field),
        out=out,
        sources=tuple(source or ()),
        model=model,
        method=method,
        config=config,
        limit=options.budget_of(steps, minutes, Budget(seconds=600)),
        topics=tuple(topic or ()),
        region=roi,
        dock=tuple(dock or ()),
        not_dock=tuple(not_dock or ()),
        reviews=tuple(review or ()),
        foundation=foundation,
        seed=seed,
        gated=gate,
        started=started,
    )
    result = job.run(Hardware.choose(device, devices, nodes))
    console.print(f"{result.verdict.headline}. {result.verdict.reason}\nReport: {result.report}")
    if result.model is None:
        console.print("No model was written.", style="red")
        raise typer.Exit(NOT_ACCEPTED)
    console.print(f"Wrote {out}. Copy it to the robot and run `rumex activate` on it.")
