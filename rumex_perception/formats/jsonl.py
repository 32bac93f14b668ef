"""Detections as JSON Lines: one line per frame, in the input image's pixels."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rumex_perception.documents import MAX_JSON_BYTES, parse_json
from rumex_perception.errors import RumexError
from rumex_perception.files import protect_inputs
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import KEYPOINTS, Leaves
from rumex_perception.plants import DOUBTFUL, FrameDetections, Plant
from rumex_perception.validation import explain

FAINTEST = 0.1  # the lowest score that average precision counts

_DECIMALS = {"score": 6, "angle": 6}
_PIXEL_DECIMALS = 3


@dataclass(frozen=True)
class FrameResult:
    source: str
    stamp: int | None  # nanoseconds
    leaves: Leaves
    threshold: float | None = None  # None if another program wrote the file
    faint_leaves: Leaves = field(default_factory=Leaves.empty)  # at or below the threshold
    window: Window | None = None  # where the detector looked; None for the whole frame

    @property
    def all_leaves(self) -> Leaves:
        return Leaves.concatenate([self.leaves, self.faint_leaves])


def at_threshold(leaves: Leaves, threshold: float) -> FrameDetections:
    """What a detector with this threshold reports, given the leaves found with a lower one."""
    return FrameDetections(leaves.above(DOUBTFUL * threshold), threshold)


def result_line(result: FrameResult, plants: Sequence[Plant] = ()) -> str:
    """Returns one frame as JSON, without a trailing newline."""
    record: dict[str, Any] = {
        "source": result.source,
        "stamp": result.stamp,
        "leaves": _records(result.leaves),
        "plants": [
            {"root": _rounded("root", plant.root), "leaves": [int(i) for i in plant.leaves]}
            for plant in plants
        ],
    }
    if result.threshold is not None:
        record |= {"threshold": result.threshold, "faint_leaves": _records(result.faint_leaves)}
    if result.window:
        record["window"] = [int(value) for value in result.window]
    return json.dumps(record)


def read_results(path: Path) -> Iterator[FrameResult]:
    """Yields each line's leaves. Its plants are skipped, since they are computed from leaves."""
    protect_inputs([path])
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = iter(partial(file.readline, MAX_JSON_BYTES), "")
            for number, line in enumerate(lines, start=1):
                if len(line) == MAX_JSON_BYTES:
                    raise RumexError(f"{path}, line {number} is too long to be one frame.")
                if line.strip():
                    yield _parse(line, f"{path}, line {number}")
    except UnicodeDecodeError:
        raise RumexError(f"{path} is not UTF-8 text. Save it as UTF-8 JSON Lines.") from None
    except OSError as error:
        raise RumexError(f"{path} can't be read: {error.strerror}.") from error


class _LeafRecord(BaseModel, allow_inf_nan=False, defer_build=True):
    score: float
    center: tuple[float, float]
    length: float = Field(ge=0)
    width: float = Field(ge=0)
    angle: float
    keypoints: Annotated[
        list[tuple[float, float]], Field(min_length=KEYPOINTS, max_length=KEYPOINTS)
    ]
    has_stem: bool


class _FrameRecord(BaseModel, defer_build=True):
    source: str
    stamp: int | None = None
    leaves: list[_LeafRecord]
    threshold: float | None = Field(None, ge=0, le=1)
    faint_leaves: list[_LeafRecord] = []
    window: tuple[int, int, int, int] | None = None


def _parse(line: str, place: str) -> FrameResult:
    remedy = "Each line must be one frame, as `rumex detect --json` writes it."
    try:
        frame = _FrameRecord.model_validate(parse_json(line, place))
    except RumexError as error:
        raise RumexError(f"{error} {remedy}") from None
    except ValidationError as error:
        raise RumexError(f"{place}: {explain(error)} {remedy}") from None
    leaves, faint = _leaves(frame.leaves), _leaves(frame.faint_leaves)
    window = Window(*frame.window) if frame.window else None
    return FrameResult(frame.source, frame.stamp, leaves, frame.threshold, faint, window)


def _leaves(records: list[_LeafRecord]) -> Leaves:
    columns: dict[str, Any] = {
        name: [getattr(record, name) for record in records] for name in _LeafRecord.model_fields
    }
    return Leaves(**columns)


def _records(leaves: Leaves) -> list[dict[str, Any]]:
    columns = {name: _rounded(name, column) for name, column in leaves.columns().items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _rounded(name: str, values: np.ndarray) -> Any:
    if values.dtype != bool:
        values = values.astype(float).round(_DECIMALS.get(name, _PIXEL_DECIMALS))
    return values.tolist()
