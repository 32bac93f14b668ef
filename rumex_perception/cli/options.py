"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.imaging.region import Region

FieldArgument = Annotated[
    list[Path], typer.Argument(metavar="FIELD...", help="Bags, videos, photos and their folders.")
]
TopicOption = Annotated[
    list[str] | None,
    typer.Option(help="A bag's colour topic; may be repeated. Default: every colour camera."),
]
RegionOption = Annotated[
    Region | None,
    typer.Option(
        parser=Region.parse, metavar="X,Y,W,H", help="Look only here, in fractions of the frame."
    ),
]
ModelOption = Annotated[
    Path | None, typer.Option(help="A model folder or its .onnx. Default: the active model.")
]
