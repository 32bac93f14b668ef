"""`rumex demo`"""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.cli.detect import detect
from rumex_perception.cli.survey import survey
from rumex_perception.console import console
from rumex_perception.errors import RumexError
from rumex_perception.files import refuse_occupied
from rumex_perception.inference.model import STARTER
from rumex_perception.recordings.bag.writer import write_bag
from rumex_training.adaptation.names import Method
from rumex_training.cli.adapt import adapt
from rumex_training.cli.synthesize import synthesize
from rumex_training.synthesis.drive.demo import write_survey_bag
from rumex_training.synthesis.scrolling import scrolling_scenes


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")] = Path(
        "rumex-demo"
    ),
) -> None:
    """Run the whole loop on a generated field bag, offline."""
    refuse_occupied(out)
    bag, scenes, model = out / "bag", out / "scenes", out / "model"
    console.rule("A field bag, and labelled scenes")
    write_bag(bag, scrolling_scenes(frames=30))
    synthesize(scenes, count=120, seed=1000)
    console.rule("Adapting with MAAD")
    adapt([bag], model, [scenes], STARTER, Method.MAAD, steps=30, gate=False)
    console.rule("Detecting")
    detect([bag], model, json=out / "leaves.jsonl", draw=out / "pictures")
    if find_spec("rclpy"):
        console.rule("Playing the bag through the ROS 2 node")
        _play(bag, model, out / "overlays")
    else:
        console.print("With ROS 2 sourced, the demo also plays the bag through the node.")
    console.rule("Surveying a drive with odometry and GNSS")
    write_survey_bag(out / "drive.mcap")
    survey([out / "drive.mcap"], out / "survey", model=STARTER)
    console.print(f"Look at {out / 'pictures'} and {model / 'report.html'} too")


def _play(bag: Path, model: Path, overlays: Path) -> None:
    player = [sys.executable, "-m", "rumex_perception.ros.play"]
    if subprocess.run([*player, bag, "--model", model, "--out", overlays], check=False).returncode:
        raise RumexError("The bag did not play through the node; the reason is above.")
