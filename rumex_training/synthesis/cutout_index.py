"""Reads leaves.json, which gives each cut-out leaf's polyline and blade."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from rumex_perception.documents import read_json
from rumex_perception.errors import RumexError
from rumex_perception.imaging.photos import open_picture
from rumex_perception.validation import explain

# A sprite is scaled by its vein, so a short vein in a large blade would take gigabytes.
_MAX_BLADE_TO_VEIN = 10


class CutoutLabel(BaseModel, allow_inf_nan=False):
    polyline: list[tuple[float, float]] = Field(min_length=5)
    blade: list[tuple[float, float]] = Field(min_length=3)
    whole: bool = True


def read_whole_leaves(folder: Path) -> dict[Path, CutoutLabel]:
    """Each whole leaf's picture and its label, which is checked against the picture's size."""
    index = folder / "leaves.json"
    try:
        labels = TypeAdapter(dict[str, CutoutLabel]).validate_python(read_json(index))
    except ValidationError as error:
        raise RumexError(f"{index} is not a list of cut-outs. {explain(error)}") from None
    whole = {folder / "leaves" / name: label for name, label in labels.items() if label.whole}
    if not whole:
        raise RumexError(f"{index} lists no whole leaf. Add one, or leave out --cutouts.")
    for path, label in whole.items():
        if fault := _fault(path, label):
            raise RumexError(f"In {index}, {path.name} has {fault}. Correct or remove it.")
    return whole


def _fault(path: Path, label: CutoutLabel) -> str | None:
    with open_picture(path, str(path)) as picture:
        width, height = picture.size
    margin = max(width, height)  # a stem may have been cut off
    points = np.array(label.polyline + label.blade)
    if (points < -margin).any() or (points > (width + margin, height + margin)).any():
        return f"a point far outside its {width}x{height} picture"
    vein = np.linalg.norm(np.subtract(label.polyline[-1], label.polyline[-5]))
    if np.ptp(label.blade, axis=0).max() > _MAX_BLADE_TO_VEIN * vein:
        return f"a blade over {_MAX_BLADE_TO_VEIN} times as long as its vein"
    return None
