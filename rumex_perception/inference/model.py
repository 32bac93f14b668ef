"""A model file and its metadata."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from pydantic import BaseModel, Field, ValidationError

from rumex_perception.arrays import Size
from rumex_perception.documents import parse_json
from rumex_perception.errors import RumexError
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region, Window
from rumex_perception.imaging.statistics import SceneStatistics
from rumex_perception.inference.reference import Reference

FORMAT_VERSION = 2
METADATA_KEY = "rumex"
ONNX_FILE = "model.onnx"
INPUT_NAME = "image"
OUTPUT_NAMES = ("score", "center", "length", "width", "angle", "keypoints", "has_stem")
STARTER = Path(__file__).parents[1] / "models" / "starter"

_METADATA_PROPS, _KEY, _VALUE = 14, 1, 2  # field numbers in onnx.proto


class ModelInfo(BaseModel, frozen=True):
    """The metadata inside model.onnx."""

    format_version: int = FORMAT_VERSION
    network: str
    input_size: Size
    any_shape: bool = False  # the input may have any aspect ratio, within `input_size`'s area
    threshold: float = Field(ge=0, le=1)
    region: Region = Region()
    lineage: tuple[str, ...] = ()
    scene: SceneStatistics | None = None  # statistics of the field that the model was adapted to
    reference: Reference | None = None

    def letterbox(self, window: Window, static: bool = False) -> Letterbox:
        """The letterbox for this window. `static` is for runtimes that take only `input_size`."""
        if not self.any_shape:
            return Letterbox.fit(window, self.input_size)
        if static:
            return Letterbox.fit(window, self.input_size, largest_scale=1)
        return Letterbox.within_area(window, self.input_size)


@dataclass(frozen=True)
class Model:
    path: Path
    info: ModelInfo

    @classmethod
    def open(cls, location: Path) -> Model:
        """`location` is a model folder or its .onnx file."""
        path = location / ONNX_FILE if location.is_dir() else location
        if not path.is_file():
            raise RumexError(f"There is no model at {path}. Give a model folder or its .onnx file.")
        return cls(path, parse_info(_read_metadata(path), path))

    @property
    def input_size(self) -> Size:
        return self.info.input_size


def _read_metadata(path: Path) -> str:
    """Parses the protobuf directly, since importing ONNX Runtime aborts on some Jetsons."""
    try:
        model = _fields(path.read_bytes())
        entries = [dict(_fields(entry)) for number, entry in model if number == _METADATA_PROPS]
    except (DecodeError, TypeError) as error:
        raise RumexError(
            f"{path} is not a readable ONNX file; if a copy was cut short, copy it again. ({error})"
        ) from error
    for entry in entries:
        if entry.get(_KEY) == METADATA_KEY.encode():
            return entry.get(_VALUE, b"").decode(errors="replace")
    raise RumexError(  # metadata comes last in the file, so a truncated copy lacks it too
        f"{path} is not a rumex model. Use one written by `rumex adapt`; "
        "if a copy was cut short, copy it again."
    )


def _fields(message: bytes) -> list[tuple[int, bytes]]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return [(each.field_number, each.data) for each in fields]


def parse_info(text: str, path: Path) -> ModelInfo:
    try:
        stored = parse_json(text, f"The metadata in {path}")
        if stored["format_version"] > FORMAT_VERSION:
            raise RumexError(
                f"{path} has format version {stored['format_version']}, and this release reads "
                f"up to {FORMAT_VERSION}. Upgrade rumex_perception."
            )
        return ModelInfo.model_validate(stored)
    except (ValidationError, KeyError, TypeError) as error:
        raise RumexError(f"The metadata in {path} is damaged; export it again. ({error})") from None
