"""`rumex train`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.cli.options import RegionOption, TopicOption
from rumex_perception.console import console
from rumex_perception.errors import RumexError
from rumex_perception.files import refuse_occupied
from rumex_training.cli import options
from rumex_training.recipe import Recipe
from rumex_training.training.schedule import Budget


def train(
    out: options.OutOption,
    field: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FIELD...]", help="Unlabelled frames for --teacher to label."),
    ] = None,
    source: options.SourceOption = None,
    config: Annotated[
        str,
        typer.Option(metavar="NAME_OR_FILE", help="A recipe: fast, paper, foundation, or a file."),
    ] = "fast",
    model: Annotated[
        Path | None, typer.Option(help="Continue from this model. Default: a new network.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Also learn this model's detections.")
    ] = None,
    steps: options.StepsOption = None,
    minutes: Annotated[float | None, typer.Option(min=0.1, help="Train for this long.")] = None,
    topic: TopicOption = None,
    roi: RegionOption = None,
    dock: options.DockOption = None,
    not_dock: options.NotDockOption = None,
    foundation: options.FoundationOption = None,
    seed: options.SeedOption = 0,
    device: options.DeviceOption = "auto",
    devices: options.DevicesOption = 1,
    nodes: options.NodesOption = 1,
) -> None:
    """Train a model on labelled images. If interrupted, the same command resumes."""
    if field and not teacher:
        raise RumexError("A FIELD has no labels. Add --teacher, or use --source or `rumex adapt`.")
    if topic and not field:
        raise RumexError("--topic chooses among the cameras of a bag. Give the bag as FIELD.")
    if Recipe.load(config).network == "foundation" and (model or teacher or dock):
        raise RumexError("A foundation teacher takes no --model, --teacher or --dock. Drop them.")
    refuse_occupied(out)
    from rumex_training.data.sources import Sources
    from rumex_training.jobs.foundation import train_teacher
    from rumex_training.jobs.train import Training, recipe_to_train
    from rumex_training.training.hardware import Hardware

    recipe, hardware = recipe_to_train(config, model), Hardware.choose(device, devices, nodes)
    budget = options.budget_of(steps, minutes, Budget(recipe.steps))
    sources = Sources.open(source or (), recipe.scenes, dock or (), not_dock or ())
    if recipe.network == "foundation":
        train_teacher(out, recipe, budget, sources, seed, hardware)
    else:
        paths, topics = tuple(field or ()), tuple(topic or ())
        job = Training(
            out, recipe, budget, sources, model, teacher, paths, topics, roi, foundation, seed
        )
        job.run(hardware)
    console.print(f"Wrote {out}")
