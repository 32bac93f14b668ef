"""Training's part of the `rumex` command.

These modules load on a robot too, so each imports the training stack inside its command.
"""

import typer

from rumex_training.cli.adapt import adapt
from rumex_training.cli.compare import compare
from rumex_training.cli.demo import demo
from rumex_training.cli.evaluate import evaluate
from rumex_training.cli.export import export
from rumex_training.cli.published import fetch, import_checkpoint
from rumex_training.cli.synthesize import synthesize
from rumex_training.cli.train import train


def register(app: typer.Typer) -> None:
    for command in (adapt, train, synthesize, compare, demo, export):
        app.command()(command)
    app.command()(evaluate)
    app.add_typer(fetch, name="fetch")
    app.command("import")(import_checkpoint)
