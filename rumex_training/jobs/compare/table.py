"""Formats the results of a comparison as Markdown tables."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from rumex_training.adaptation.verdict import Outcome
from rumex_training.evaluation.domains import Statistics
from rumex_training.evaluation.metrics import accuracy
from rumex_training.jobs.compare.plan import Plan, Row

COLUMNS = ("poks_map", "poks_map_stem", "poks_map_vein", "oks_map", "obb_map50")
PLANT_COLUMNS = ("plant_recall", "plant_precision", "dock_ap")  # for a field with boxes
_LABEL_NOISE = 2.0  # points; a smaller drop in accuracy does not count as worse


class RunResult(BaseModel, frozen=True):
    scores: dict[str, float]
    steps: int = 0
    outcome: Outcome | None = None
    checks: dict[str, tuple[float, float]] = {}  # each of the gate's checks, before and after

    @property
    def accuracy(self) -> float:
        return self.scores["dock_ap"] if "dock_ap" in self.scores else accuracy(self.scores)


def methods_table(start: RunResult | None, rows: Sequence[tuple[Row, list[RunResult]]]) -> str:
    """`start` is None if the runs began untrained. The gate's verdicts are then left out."""
    scored = [*filter(None, [start]), *(run for _, runs in rows for run in runs)]
    columns: Sequence[str] = COLUMNS
    if scored and "dock_ap" in scored[0].scores:
        columns = [name for name in PLANT_COLUMNS if all(name in run.scores for run in scored)]
    lines = (
        [["Start", *(f"{start.scores[name]:.1f}" for name in columns), "", "", ""]] if start else []
    )
    for row, runs in rows:
        cells = [
            _cell([run.scores[name] for run in runs], row.published.get(name)) for name in columns
        ]
        steps = f"{np.mean([run.steps for run in runs]):.0f}" if runs else ""
        accepted = sum(run.outcome is Outcome.ACCEPTED for run in runs)
        lines.append([row.name, *cells, steps, str(len(runs)), str(accepted) if start else "-"])
    table = _markdown(["", *columns, "Steps", "Runs", "Accepted"], lines)
    table += "\nMean ± standard deviation over the runs."
    if any(row.published for row, _ in rows):
        table += " Published figures are in brackets."
    if start and (runs := [run for _, runs in rows for run in runs]):
        measure = "the mean of obb_map50 and poks_map" if columns == COLUMNS else "dock_ap"
        agreed = sum(
            (run.outcome is Outcome.ACCEPTED) == (run.accuracy > start.accuracy - _LABEL_NOISE)
            for run in runs
        )
        table += (
            f" The gate agreed with the labels in {agreed} of {len(runs)} runs; by the labels a "
            f"model is worse if {measure} fell by {_LABEL_NOISE:g} points."
        )
    return table + "\n"


def statistics_table(plan: Plan, source: Statistics, field: Statistics) -> str:
    lines = []
    for name in source:
        published = plan.statistics.get(name, (None, None))
        pairs = zip((source[name], field[name]), published, strict=True)
        lines.append([name, *(_cell([ours], theirs, digits=2) for ours, theirs in pairs)])
    return _markdown(["", "Source", "Field"], lines) + "\nPublished figures are in brackets.\n"


def as_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|])", r"\\\1", text)


def _cell(values: Sequence[float], published: float | None, digits: int = 1) -> str:
    text = f"{np.mean(values):.{digits}f}" if values else "not run"
    text += f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return text if published is None else f"{text} ({published:g})"


def _markdown(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---"] * len(header)
    return "".join(f"| {' | '.join(map(as_text, line))} |\n" for line in (header, rule, *lines))
