"""`rumex extract`"""

from pathlib import Path
from typing import Annotated

import typer

from rumex_perception.cli.options import FieldArgument, ModelOption, RegionOption, TopicOption
from rumex_perception.console import console, progress_bar, track
from rumex_perception.detector import Detector
from rumex_perception.files import new_folder
from rumex_perception.imaging.provenance import write_copy
from rumex_perception.keyframes.selection import DEFAULT_COUNT, choose_frames
from rumex_perception.parallel import ordered_map
from rumex_perception.recordings import Field
from rumex_perception.recordings.frames import FileNames


def extract(
    field: FieldArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, help="The most frames to write.")] = DEFAULT_COUNT,
    model: ModelOption = None,
    topic: TopicOption = None,
    roi: RegionOption = None,
) -> None:
    """Write the frames that adaptation would use, whole and as PNG."""
    detector = Detector.open(model, region=roi)
    name_of = FileNames(".png")
    with new_folder(out) as folder:
        recorded = Field.open(field, topic or ())
        with progress_bar("Choosing frames") as progress:
            frames = choose_frames(recorded, count, detector=detector, progress=progress)
        jobs = ((folder / name_of(frame), frame.image(), frame.source) for frame in frames)
        written = ordered_map(lambda job: write_copy(*job), jobs)
        for _ in track(written, "Writing frames", len(frames)):
            pass
    console.print(f"Wrote {len(frames)} frames to {out}")
