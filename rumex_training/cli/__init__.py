"""Training's part of the `rumex` command.

These modules load on a robot too, so each imports the training stack inside its command.
"""

import typer

from rumex_training.cli.export import export


def register(app: typer.Typer) -> None:
    app.command()(export)
