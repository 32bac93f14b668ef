"""The table of commands. Only the one that runs is imported, so that `rumex` starts quickly."""

from collections.abc import Collection
from importlib import import_module
from typing import Any, NamedTuple

import typer
from typer.core import TyperGroup


class Command(NamedTuple):
    target: str  # module:attribute, naming a function or a Typer with subcommands
    summary: str
    example: str


_ROBOT, _TRAINING = "rumex_perception.cli", "rumex_training.cli"
SECTIONS = {
    "In the field": {
        "adapt": Command(
            f"{_TRAINING}.adapt:adapt",
            "Adapt a model to a field, without labels.",
            "drive/ --out meadow",
        ),
        "activate": Command(
            f"{_ROBOT}.activate:activate", "Choose the model that runs.", "meadow/model.onnx"
        ),
        "models": Command(f"{_ROBOT}.activate:models", "List the stored models.", ""),
        "survey": Command(
            f"{_ROBOT}.survey:survey", "Map the docks of a drive.", "drive/ --out drive-survey"
        ),
        "learn": Command(
            f"{_ROBOT}.learn:learn",
            "Teach a model from a survey's review, in seconds.",
            "review.jsonl --out meadow-2",
        ),
        "detect": Command(
            f"{_ROBOT}.detect:detect",
            "Find leaves and plants in recordings and photos.",
            "drive/ --json found.jsonl --draw drawn.mp4",
        ),
        "extract": Command(
            f"{_ROBOT}.extract:extract",
            "Write the frames that adaptation would use.",
            "drive/ --out frames/ --count 20",
        ),
    },
    "Setting up": {
        "doctor": Command(
            f"{_ROBOT}.doctor:doctor", "Check that this machine is ready.", "--site ~/site.yaml"
        ),
        "demo": Command(
            f"{_TRAINING}.demo:demo", "Run the whole loop on a generated bag.", "--out rumex-demo"
        ),
        "fetch": Command(
            f"{_TRAINING}.published:fetch", "Download published data and weights.", "dataset"
        ),
        "export": Command(
            f"{_TRAINING}.export:export",
            "Write a model again, or prepare it for a GPU.",
            "meadow --half --tensorrt",
        ),
        "benchmark": Command(
            f"{_ROBOT}.benchmark:benchmark", "Time a model on this machine.", "drive/ --backend cpu"
        ),
        "profile": Command(
            f"{_TRAINING}.profile:profile", "Time adaptation on this machine.", "--device cuda"
        ),
    },
    "Research": {
        "evaluate": Command(
            f"{_TRAINING}.evaluate:evaluate",
            "Score a model or its predictions against labels.",
            "export.zip --model meadow",
        ),
        "train": Command(
            f"{_TRAINING}.train:train",
            "Train a model on labelled images.",
            "--source export.zip --out my-model",
        ),
        "synthesize": Command(
            f"{_TRAINING}.synthesize:synthesize",
            "Draw labelled dock scenes.",
            "--out scenes --count 1000",
        ),
        "compare": Command(
            f"{_TRAINING}.compare:compare",
            "Run adaptation methods at an equal budget.",
            "RumexLeaves/RoboRumex --out comparison",
        ),
        "import": Command(
            f"{_TRAINING}.published:import_checkpoint",
            "Make a model of a published checkpoint.",
            "final_model.pth --out published",
        ),
    },
}
COMMANDS = {name: command for section in SECTIONS.values() for name, command in section.items()}
_SUBCOMMAND_EXAMPLES = {"fetch": {"dataset": "dataset", "weights": "weights --activate"}}


class SectionedGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, command.summary) for name, command in section.items()])


def group_of(app: typer.Typer, loaded: Collection[str]) -> Any:
    """Builds the command group. Commands not in `loaded` are stubs, for typo suggestions."""
    for name, command in COMMANDS.items():
        module, _, attribute = command.target.partition(":")
        target = getattr(import_module(module), attribute) if name in loaded else lambda: None
        if isinstance(target, typer.Typer):
            app.add_typer(target, name=name)
        else:
            app.command(name)(target)
    group: Any = typer.main.get_command(app)
    for name in COMMANDS.keys() & loaded:
        group.commands[name].epilog = f"Example: rumex {name} {COMMANDS[name].example}".strip()
        for subcommand, example in _SUBCOMMAND_EXAMPLES.get(name, {}).items():
            group.commands[name].commands[subcommand].epilog = f"Example: rumex {name} {example}"
    return group
