"""A model file and its metadata."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from rumex_perception.arrays import Size
from rumex_perception.documents import parse_json
from rumex_perception.errors import RumexError
from rumex_perception.imaging.letterbox import Letterbox
from rumex_perception.imaging.region import Region, Window
from rumex_perception.imaging.statistics import SceneStatistics
from rumex_perception.inference.onnx_file import read_encoder, read_metadata
from rumex_perception.inference.reference import Reference
from rumex_perception.species.encoder import Encoder, digest_of
from rumex_perception.species.probe import Probe
from rumex_perception.species.second_look import SecondLook

FORMAT_VERSION = 3
ONNX_FILE = "model.onnx"
WEIGHTS_FILE = "weights.safetensors"
INPUT_NAME = "image"
OUTPUT_NAMES = ("score", "center", "length", "width", "angle", "keypoints", "has_stem")
STARTER = Path(__file__).parents[1] / "models" / "starter"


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
    leaf_length: float | None = Field(default=None, gt=0)  # that field's median, in input pixels
    probe: Probe | None = None  # None if the model takes no second look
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
        return cls(path, parse_info(read_metadata(path), path))

    @property
    def input_size(self) -> Size:
        return self.info.input_size

    def encoder_graph(self) -> bytes:
        """Empty if the model takes no second look."""
        if self.info.probe is None:
            return b""
        graph = read_encoder(self.path)
        if digest_of(graph) != self.info.probe.encoder:
            raise RumexError(
                f"The second look in {self.path} is missing or damaged. Copy the model again, or "
                "write it again with `rumex export`."
            )
        return graph

    def second_look(self) -> SecondLook | None:
        probe = self.info.probe
        return SecondLook(Encoder(self.encoder_graph), probe) if probe else None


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
