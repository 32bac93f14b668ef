"""The entry point of `rumex`. It runs a command, and prints a user's mistake as one message."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Collection
from typing import Annotated, Any

import typer

from rumex_perception.cli.commands import COMMANDS, SectionedGroup, group_of
from rumex_perception.cli.messages import ConsoleHandler, say
from rumex_perception.errors import RumexError
from rumex_perception.files import guarded_command


def build_command(loaded: Collection[str] = COMMANDS) -> Any:
    app = typer.Typer(
        cls=SectionedGroup,
        help="Find dock leaves, and adapt the detector to a new field without labels.",
        callback=_common_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,  # Rich's help takes longer to import than ONNX Runtime
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    return group_of(app, loaded)


def main() -> None:
    if named := [word for word in sys.argv[1:] if word in COMMANDS][:1]:
        _run(named)
    else:
        build_command(loaded=())(prog_name="rumex")


def _run(named: list[str]) -> None:
    handler = ConsoleHandler()
    for package in ("rumex_perception", "rumex_training"):
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).handlers = [handler]
        logging.getLogger(package).propagate = False
    _unwind_on_termination()
    try:
        with guarded_command():
            _load_quickly(named)(prog_name="rumex")
    except (RumexError, OSError) as error:
        say(f"Error: {error}", style="red")
        sys.exit(2)
    except ModuleNotFoundError as error:
        say(
            f"Error: this command needs {error.name}, which {sys.executable} lacks. "
            'For the training commands, run `pip install ".[train]"` in the project\'s folder.',
            style="red",
        )
        sys.exit(2)


def _load_quickly(named: list[str]) -> Any:
    """Imports the command without pydantic's plugin search or garbage collection, for speed."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.disable()
    try:
        return build_command(named)
    finally:
        gc.freeze()
        gc.enable()


def _unwind_on_termination() -> None:
    """Turns SIGTERM and SIGHUP into SystemExit, so that drafts and unpacked bags are removed."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) is signal.SIG_DFL:  # a signal that nohup ignores stays ignored
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"rumex {version('rumex_perception')}")
        raise typer.Exit


def _common_options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
