"""`rumex fetch` and `rumex import`: the authors' data and weights."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.console import console
from rumex_perception.errors import RumexError
from rumex_perception.inference import activation
from rumex_perception.inference.model import Model
from rumex_training.data import download

UrlOption = Annotated[str, typer.Option(help="Where to download from, such as a mirror.")]
ActivateOption = Annotated[
    bool, typer.Option("--activate", help="Make it the model that the node runs on this machine.")
]
BackbonesOption = Annotated[
    bool, typer.Option(help="Also fetch the backbones that adapting and training need.")
]

fetch = typer.Typer()


@fetch.callback(invoke_without_command=True)
def backbones_alone(context: typer.Context) -> None:
    """Download the backbones that adapting and training need, or the authors' data or weights."""
    if context.invoked_subcommand is None:
        from rumex_training.jobs.fetch import fetch_backbones

        fetch_backbones()
        console.print("The backbones are downloaded. Adapting and training now work offline.")


@fetch.command()
def dataset(url: UrlOption = download.DATASET_URL, backbones: BackbonesOption = True) -> None:
    """Download and unpack RumexLeaves, whose iNaturalist part becomes the default --source."""
    if download.fetched_source() is None:
        download.fetch_dataset(url)
    console.print(f"RumexLeaves is in {download.dataset_folder()}.")
    console.print("Its iNaturalist part is now the default --source.")
    if backbones:
        from rumex_training.jobs.fetch import fetch_backbones

        fetch_backbones()


@fetch.command()
def weights(
    url: UrlOption = download.WEIGHTS_URL,
    activate: ActivateOption = False,
    backbones: BackbonesOption = True,
) -> None:
    """Download the published weights and make a model of them."""
    from rumex_training.jobs.fetch import fetch_backbones, fetch_weights

    out = download.weights_folder()
    if not out.exists():
        fetch_weights(url, out)
    _report_and_activate(out, activate)
    if backbones:
        fetch_backbones()


def import_checkpoint(
    checkpoint: Annotated[Path, typer.Argument(help="A .pth of the RumexLeaves or MAAD program.")],
    out: Annotated[Path, typer.Option(help="The new model folder.")],
    activate: ActivateOption = False,
) -> None:
    """Make a model of one of the authors' checkpoints, without running code from it."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise RumexError(f"{out} exists. Choose another folder, or remove it.")

    from rumex_training.export.model_folder import save_model
    from rumex_training.network.paper.checkpoints import read_checkpoint

    network, info = read_checkpoint(checkpoint)
    with console.status("Exporting"):
        save_model(network, info, out)
    _report_and_activate(out, activate)


def _report_and_activate(folder: Path, activate: bool) -> None:
    console.print(f"The model is {Model.open(folder).path}.")
    if activate:
        activation.activate(folder)
        console.print("It is now the active model; `rumex activate --previous` goes back.")
    else:
        console.print(f"To run it in the node: rumex activate {shlex.quote(str(folder))}")
