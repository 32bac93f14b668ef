"""`rumex export`. With --half or --tensorrt it needs no training stack, so it works on a robot."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.console import console
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends import open_backend
from rumex_perception.inference.model import ONNX_FILE, Model


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder or its .onnx.")],
    tensorrt: Annotated[
        bool, typer.Option("--tensorrt", help="Build and check the engine for this GPU.")
    ] = False,
    half: Annotated[
        bool, typer.Option("--half", help="Write a half-precision copy, for a GPU.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="The copy's file. Default: model.half.onnx beside MODEL.")
    ] = None,
) -> None:
    """Write model.onnx again from the weights, or prepare the model for a GPU."""
    if out and not half:
        raise RumexError("--out names the half-precision copy. Add --half, or leave --out out.")
    if not (half or tensorrt):
        _export_again(model)
        return
    prepared = _half_precision_copy(Model.open(model), out) if half else Model.open(model)
    if tensorrt:
        open_backend(prepared, "tensorrt")
    console.print(f"{prepared.path} is ready. `rumex activate` makes it the model that runs.")


def _export_again(location: Path) -> None:
    if location.is_file() and location.name != ONNX_FILE:
        raise RumexError(f"{location} is not a model folder's {ONNX_FILE}. Give the folder.")
    if not location.exists():
        raise RumexError(f"There is no model at {location}. Give a model folder.")
    from rumex_training.export.model_folder import export_again

    folder = location.parent if location.is_file() else location
    export_again(folder)
    console.print(f"Wrote {folder / ONNX_FILE}")


def _half_precision_copy(model: Model, out: Path | None) -> Model:
    if not find_spec("onnx"):
        raise RumexError("Half precision needs the onnx package. Run `pip install onnx`.")
    from rumex_perception.inference.fp16.models import write_half

    if out and out.is_dir():
        raise RumexError(f"{out} is a folder. Give --out a file's name, such as half.onnx.")
    return write_half(model, out or model.path.with_suffix(".half.onnx"))
