"""`rumex evaluate`. It needs no training stack, so it works on a robot."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from rumex_perception.batch import ProcessedFrame, detect_frames, threads_for
from rumex_perception.cli.options import ModelOption, RegionOption, TopicOption
from rumex_perception.console import console, track
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import new_file, protect_inputs
from rumex_perception.formats.jsonl import FrameResult
from rumex_perception.imaging.region import Region
from rumex_perception.leaves import Leaves
from rumex_perception.recordings import Field
from rumex_training.data.cvat.photos import stored_frame
from rumex_training.data.datasets import Dataset, Entry, labelled_only
from rumex_training.evaluation.metrics import LOWEST_SCORE
from rumex_training.evaluation.predictions import read_predictions, within
from rumex_training.evaluation.scorecard import FALSE_PLANTS, ScoredImage, plant_curve, scorecard
from rumex_training.labels.labels import Labels

_NO_DOCK = Labels.of(Leaves.empty())


def evaluate(
    data: Annotated[Path, typer.Argument(help="RumexLeaves or a CVAT export: folder, zip or XML.")],
    model: ModelOption = None,
    predictions: Annotated[
        Path | None, typer.Option(help="JSON Lines, as from `rumex detect --json`.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test. Default: all.")] = None,
    dock_free: Annotated[
        bool, typer.Option("--dock-free", help="DATA is photos or a recording that show no dock.")
    ] = False,
    threshold: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="For precision, recall and plants. Default: the model's."),
    ] = None,
    topic: TopicOption = None,
    roi: RegionOption = None,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the scores here.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
) -> None:
    """Score a model, or a file of predictions, against labels."""
    if predictions and (model or roi):
        raise RumexError("--predictions are scored as they are. Leave out --model and --roi.")
    if dock_free and split:
        raise RumexError("--dock-free scores every picture. Leave out --split.")
    if topic and not dock_free:
        raise RumexError("Labelled images have no topics. Leave out --topic, or add --dock-free.")
    predictor = (
        _PredictionFile(predictions, threshold)
        if predictions
        else _LiveModel(
            Detector.open(model, threshold=threshold, region=roi, threads=threads_for())
        )
    )
    truth = Field.open([data], topic or ()) if dock_free else _entries(data, split)
    with new_file(json_file, overwrite) if json_file else nullcontext() as draft:
        if isinstance(truth, Field):
            groups = {"all": predictor.on_dock_free(truth)}
        else:
            groups = _by_domain(truth, predictor.on_labelled(truth))
        scores = {name: scorecard(group, predictor.threshold) for name, group in groups.items()}
        if not isinstance(truth, Field) and _docks_in(truth) and "dock_ap" not in scores["all"]:
            raise RumexError(f"Every dock of {data} lies outside the region. Give another --roi.")
        curve = plant_curve(groups["all"])
        if draft:
            figures = scores["all"] | ({"plant_curve": curve} if curve else {})
            draft.write_text(json.dumps(figures, indent=2) + "\n", encoding="utf-8")
    Console().print(_table(scores))
    if curve:
        Console().print("", _curve_table(curve))
    counted = "False plants" if FALSE_PLANTS in scores["all"] else "Precision and recall"
    console.print(f"{counted} are of the leaves that score above {predictor.threshold:g}.")


class _LiveModel:
    def __init__(self, detector: Detector) -> None:
        protect_inputs([detector.model.path])
        if detector.region != Region():
            console.print(f"Only the region {detector.region} counts; --roi changes it.")
        self.threshold = detector.threshold
        self._detector = detector

    def on_labelled(self, entries: Sequence[Entry]) -> list[ScoredImage]:
        frames = (stored_frame(entry.file) for entry in track(entries, "Detecting"))
        results = detect_frames(self._detector, frames, skip_unreadable=False)
        return [_scored(*pair) for pair in zip(entries, results, strict=True)]

    def on_dock_free(self, field: Field) -> list[ScoredImage]:
        results = detect_frames(self._detector, track(field, "Detecting", len(field)))
        return [ScoredImage(_NO_DOCK, result.all_leaves) for result in results]


@dataclass
class _PredictionFile:
    path: Path
    given_threshold: float | None
    threshold: float = LOWEST_SCORE  # `_read` sets it

    def __post_init__(self) -> None:
        protect_inputs([self.path])

    def on_labelled(self, entries: Sequence[Entry]) -> list[ScoredImage]:
        results = self._read([entry.path for entry in entries])
        if _docks_in(entries) or _leaves_in(entries):
            self._warn_if_thresholded(results)
        return [_scored(*pair) for pair in zip(entries, results, strict=True)]

    def on_dock_free(self, field: Field) -> list[ScoredImage]:
        if field.recordings:
            raise RumexError("--predictions are matched to photos. For a recording, give --model.")
        results = self._read([Path(frame.source) for frame in field])
        return [ScoredImage(_NO_DOCK, result.all_leaves) for result in results]

    def _read(self, images: Sequence[Path]) -> list[FrameResult]:
        results = read_predictions(self.path, images)
        stated = {result.threshold for result in results if result.threshold is not None}
        if self.given_threshold is not None:
            self.threshold = self.given_threshold
        elif len(stated) > 1:
            raise RumexError(f"{self.path} mixes thresholds. Choose one with --threshold.")
        elif stated:
            self.threshold = stated.pop()
        return results

    def _warn_if_thresholded(self, results: Sequence[FrameResult]) -> None:
        """Warns if another program's file seems to lack the leaves below its threshold."""
        scores = [s for r in results if r.threshold is None for s in r.leaves.score]
        if min(scores, default=0) > 2 * LOWEST_SCORE:
            console.print(
                f"No leaf in {self.path} scores below {min(scores):.2f}. Average precision counts "
                f"them down to {LOWEST_SCORE}, so a file cut at a threshold scores too low.",
                style="yellow",
            )


def _scored(entry: Entry, result: ProcessedFrame | FrameResult) -> ScoredImage:
    truth = within(entry.image.labels, result.window)
    return ScoredImage(truth, result.all_leaves, entry.is_labelled)


def _entries(data: Path, split: str | None) -> list[Entry]:
    dataset = Dataset.open(data)
    entries = dataset.select(split)
    if not _docks_in(entries):  # with dock boxes, an image that has none counts as dock-free
        entries = labelled_only(entries, data)
    leaves, docks = _leaves_in(entries), _docks_in(entries)
    if not leaves and any(len(entry.image.labels.leaves) for entry in entries):
        raise RumexError(f"{data} has no leaf to find: all are marked difficult.")
    counts = [f"{count} {kind}" for count, kind in ((leaves, "leaves"), (docks, "docks")) if count]
    console.print(f"Scoring {' and '.join(counts) or 'false plants'} in {len(entries)} images.")
    if split is None and dataset.splits:
        console.print(f"All of {', '.join(dataset.splits)} count; --split chooses one.")
    return entries


def _leaves_in(entries: Sequence[Entry]) -> int:
    return sum(len(entry.image.labels.counted) for entry in entries)


def _docks_in(entries: Sequence[Entry]) -> int:
    return sum(len(entry.image.labels.docks) for entry in entries)


def _by_domain(entries: list[Entry], images: list[ScoredImage]) -> dict[str, list[ScoredImage]]:
    groups = {"all": images}
    if len({entry.domain for entry in entries}) > 1:
        for entry, image in zip(entries, images, strict=True):
            groups.setdefault(entry.domain or "other", []).append(image)
    return groups


def _table(scores: dict[str, dict[str, float]]) -> Table:
    table = Table("metric", box=None)
    for group in scores:
        table.add_column(group, justify="right")
    for metric in scores["all"]:
        table.add_row(metric, *(f"{c[metric]:.2f}" if metric in c else "" for c in scores.values()))
    return table


def _curve_table(curve: list[dict[str, float]]) -> Table:
    table = Table(*(Column(name, justify="right") for name in curve[0]), box=None)
    for point in curve:
        table.add_row(*(f"{value:.1f}" for value in point.values()))
    return table
