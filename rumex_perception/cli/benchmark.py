"""`rumex benchmark`"""

import json
import platform
import time
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer
from rich.console import Console
from rich.table import Column, Table

from rumex_perception.arrays import size_of
from rumex_perception.cli.options import ModelOption, RegionOption, TopicOption
from rumex_perception.console import console
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import write_atomically
from rumex_perception.inference.backends import BackendName
from rumex_perception.recordings import read_frames
from rumex_perception.timing import sample_frame, time_stages

_FRAMES_HELD = 8  # only a few are loaded, since they add to the memory that is reported


def benchmark(
    field: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FIELD...]", help="Frames to time. Default: one of 1280x720."),
    ] = None,
    model: ModelOption = None,
    backend: Annotated[BackendName, typer.Option(help="The inference runtime.")] = "auto",
    threads: Annotated[int, typer.Option(min=0, help="CPU threads; 0 is one per core.")] = 0,
    repeats: Annotated[int, typer.Option(min=1, help="How many runs to time.")] = 200,
    topic: TopicOption = None,
    roi: RegionOption = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the figures.")] = None,
) -> None:
    """Time a model stage by stage on this machine."""
    if json_file and json_file.exists():
        raise RumexError(f"{json_file} exists. Remove it, or choose another name.")
    if topic and not field:
        raise RumexError("--topic chooses among the cameras of a bag. Give the bag as FIELD.")
    start = time.perf_counter()
    detector = Detector.open(model, backend=backend, region=roi, threads=threads)
    load_seconds = time.perf_counter() - start
    if field:
        frames = [frame.image() for frame in islice(read_frames(field, topic or ()), _FRAMES_HELD)]
    else:
        frames = [sample_frame(detector.model)]
    with console.status(f"Timing {repeats} runs", refresh_per_second=1):
        stages = time_stages(detector, frames, repeats)
    figures = {
        "model": str(detector.model.path),
        "input_size": detector.model.input_size,
        "frame_size": size_of(frames[0]),
        "frame_sizes": list(dict.fromkeys(map(size_of, frames))),
        "backend": detector.backend.name,
        "threads": threads,
        "machine": platform.machine(),
        "repeats": repeats,
        "load_s": load_seconds,
        "memory_mb": psutil.Process().memory_info().rss / 1e6,
        "stages_ms": {stage: times._asdict() for stage, times in stages.items()},
    }
    _show(figures)
    if json_file:
        write_atomically(json_file, json.dumps(figures, indent=2).encode() + b"\n")


def _show(figures: dict[str, Any]) -> None:
    headings = [Column(f"{name} ms", justify="right") for name in ("p50", "p95", "p99")]
    table = Table("Stage", *headings)
    for stage, times in figures["stages_ms"].items():
        table.add_row(stage, *(f"{value:.2f}" for value in times.values()))
    Console().print(table)
    frame = " and ".join("{}x{}".format(*size) for size in figures["frame_sizes"])
    network = "{}x{}".format(*figures["input_size"])
    typer.echo(
        f"{frame} frames into a {network} network on {figures['backend']}. "
        f"Loaded in {figures['load_s']:.2f} s; {figures['memory_mb']:.0f} MB resident."
    )
