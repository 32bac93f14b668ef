"""`rumex survey`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.cli.options import TopicOption
from rumex_perception.console import console
from rumex_perception.inference.backends import BackendName
from rumex_perception.site import Site
from rumex_perception.survey.job import SurveyJob


def survey(
    bags: Annotated[list[Path], typer.Argument(metavar="BAG...", help="Bags, or their folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    site: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The robot's site file: its mounts and its detector."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(help="A model folder or its .onnx. Default: the site's, or the active model."),
    ] = None,
    review: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Marks saved from survey.html, to apply and learn from."),
    ] = None,
    mcap: Annotated[
        bool, typer.Option("--mcap", help="Also write review.mcap, for Foxglove or RViz.")
    ] = False,
    topic: TopicOption = None,
    camera_info: Annotated[
        list[str] | None,
        typer.Option(metavar="TOPIC", help="A camera's calibration, if in doubt. May be repeated."),
    ] = None,
    gnss: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="The GNSS fixes, if in doubt, or `none`.")
    ] = None,
    backend: Annotated[BackendName, typer.Option(help="What runs the model.")] = "auto",
) -> None:
    """Map the docks of recorded drives, each plant once, with a page to check them in."""
    found = SurveyJob(
        bags=bags,
        out=out,
        site=_read_site(site) if site else Site(),
        model=model,
        reviews=review or (),
        mcap=mcap,
        topics=topic or (),
        camera_infos=camera_info or (),
        gnss=gnss,
        backend=backend,
    ).run()
    if found.learning_summary:
        console.print(found.learning_summary)
    console.print(
        f"Docks: {len(found.docks)} on {found.covered.area:,.1f} m², "
        f"or {found.docks_per_hectare:,.0f} per hectare.\nOpen {out / 'survey.html'}"
    )


def _read_site(path: Path) -> Site:
    """As on the robot, the path of the site's model is relative to the site file."""
    site = Site.read(path)
    if location := site.detector.model_location:
        detector = site.detector.model_copy(update={"model": str(path.parent / location)})
        return site.model_copy(update={"detector": detector})
    return site
