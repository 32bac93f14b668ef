"""`rumex synthesize`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.console import console
from rumex_perception.files import new_folder
from rumex_training.cli.options import OutOption, SeedOption
from rumex_training.synthesis.cutouts import Cutouts
from rumex_training.synthesis.dataset import SIDE, write_scenes
from rumex_training.synthesis.scene import WORN_SHARE


def synthesize(
    out: OutOption,
    count: Annotated[int, typer.Option(min=1, help="How many scenes.")] = 1000,
    cutouts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Real leaves and grassland to mix in.")
    ] = None,
    ground: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="Dock-free backgrounds; may be repeated."),
    ] = None,
    size: Annotated[int, typer.Option(min=128, max=2048, help="A scene's side in pixels.")] = SIDE,
    worn: Annotated[
        float, typer.Option(min=0, max=1, help="The share of torn and creased leaves.")
    ] = WORN_SHARE,
    seed: SeedOption = 0,
) -> None:
    """Draw labelled dock scenes, as a CVAT export that --source reads."""
    from rumex_training.data.examples import dock_free_ground

    real = Cutouts.read(cutouts) if cutouts else None
    grounds = [pictures for path in ground or () if (pictures := dock_free_ground(path))]
    with new_folder(out) as draft:
        write_scenes(draft, count, seed, real, size, worn, grounds)
    console.print(f"Wrote {count} scenes to {out}")
