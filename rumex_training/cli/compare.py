"""`rumex compare`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.console import console
from rumex_training.cli import options


def compare(
    data: Annotated[
        Path, typer.Argument(help="A labelled field. Its labels are used only to score.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Holds table.md and each run's scores.")],
    config: Annotated[
        str,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="fast-methods, or the paper's: statistics, methods, ablation, weights.",
        ),
    ] = "fast-methods",
    source: options.SourceOption = None,
    model: Annotated[
        Path | None, typer.Option(help="Start every run from this model. Default: the config's.")
    ] = None,
    row: Annotated[
        list[str] | None, typer.Option(help="Run only this row; may be repeated.")
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="How many runs for each row.")] = None,
    minutes: Annotated[
        float | None, typer.Option(min=0.1, help="Training time for each run.")
    ] = None,
    steps: options.StepsOption = None,
    device: options.DeviceOption = "auto",
) -> None:
    """Run methods at an equal budget and write the table. The same command resumes."""
    from rumex_training.jobs.compare.job import Comparison
    from rumex_training.jobs.compare.plan import Plan
    from rumex_training.training.hardware import Hardware

    plan = Plan.load(config)
    job = Comparison(
        plan=plan,
        data=data,
        out=out,
        sources=tuple(source or ()),
        model=model,
        budget=options.budget_of(steps, minutes, plan.budget),
        seeds=seeds or plan.seeds,
    )
    table = job.run(plan.rows_named(row or ()), Hardware.choose(device))
    typer.echo(table.read_text(encoding="utf-8"))
    console.print(f"Wrote {table}")
