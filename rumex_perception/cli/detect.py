"""`rumex detect`"""

import logging
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.batch import detect_frames, threads_for
from rumex_perception.cli import detect_outputs as outputs
from rumex_perception.cli.messages import say
from rumex_perception.cli.options import FieldArgument, ModelOption, RegionOption, TopicOption
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.familiarity import FieldWatch
from rumex_perception.files import OutputExists, protect_inputs
from rumex_perception.inference.backends import BackendName
from rumex_perception.recordings import Field

logger = logging.getLogger(__name__)


def detect(
    field: FieldArgument,
    model: ModelOption = None,
    threshold: Annotated[
        float | None, typer.Option(help="The lowest score, 0 to 1. Default: the model's.")
    ] = None,
    json: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write JSON Lines, one line per frame.")
    ] = None,
    cvat: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write pre-labels that CVAT imports.")
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR_OR_MP4", help="Draw the detections, as pictures or a video."),
    ] = None,
    topic: TopicOption = None,
    roi: RegionOption = None,
    backend: Annotated[BackendName, typer.Option(help="The inference runtime.")] = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace outputs that exist.")
    ] = False,
) -> None:
    """Find leaves and plants. With no output named, JSON Lines go to standard output."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise RumexError(f"The threshold {threshold} is not a score. Give one from 0 to 1.")
    destinations = outputs.Destinations(json, cvat, draw, overwrite)
    frames = Field.open(field, topic or ())
    frame_count = len(frames)
    detector = Detector.open(
        model, backend=backend, threshold=threshold, region=roi, threads=threads_for(frame_count)
    )
    protect_inputs([detector.model.path])
    totals: Counter[str] = Counter()
    watch = FieldWatch(detector)
    with ExitStack() as stack:
        try:
            writers = destinations.open(stack, detector, frames)
        except OutputExists as error:
            raise RumexError(f"{error} To write over it, add --overwrite.") from None
        lines_on_screen = not destinations.named and sys.stdout.isatty()
        progress = None
        if frame_count > 1 and not lines_on_screen:
            # Rich is imported only here, since that takes longer than detecting in one photo.
            from rumex_perception.console import progress_bar

            progress = stack.enter_context(progress_bar("Detecting"))
        for found in detect_frames(detector, frames):
            for write in writers:
                write(found)
            watch.sample(found.picture, found.reported.leaves)
            totals.update(
                frames=1, leaves=len(found.reported.leaves), plants=len(found.reported.plants)
            )
            if progress:
                progress(totals["frames"], frame_count)
    say(
        f"Frames: {totals['frames']}. Sightings of leaves: {totals['leaves']}, of plants: "
        f"{totals['plants']}; each counts in every frame that shows it. "
        f"({detector.model.path} on {detector.backend.name}, threshold {detector.threshold:g})"
    )
    if warning := watch.warning():
        logger.warning(warning)
    for path in destinations.written:
        say(f"Wrote {path}")
