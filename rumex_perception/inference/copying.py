"""Writes a copy of a model with other metadata, without the training stack."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rumex_perception.errors import RumexError
from rumex_perception.inference.activation import weights_of
from rumex_perception.inference.backends.self_check import is_half
from rumex_perception.inference.model import (
    FORMAT_VERSION,
    ONNX_FILE,
    WEIGHTS_FILE,
    Model,
    ModelInfo,
)
from rumex_perception.inference.onnx_file import METADATA_KEY, assembled, read_graph


def write_copy_of(model: Model, info: ModelInfo, entry: str, encoder: bytes, folder: Path) -> None:
    """Adds `entry` to the lineage. The weights are copied too if they can be found."""
    # Half precision stays the last step, since that is how such a model is recognised.
    steps = len(info.lineage) - is_half(model)
    full_lineage = (*info.lineage[:steps], entry)
    info = info.model_copy(
        update={"format_version": FORMAT_VERSION, "lineage": full_lineage + info.lineage[steps:]}
    )
    content = assembled(read_graph(model.path), info.model_dump_json(), encoder)
    (folder / ONNX_FILE).write_bytes(content)
    if weights := weights_of(model):
        full = info.model_copy(update={"lineage": full_lineage})
        metadata = {METADATA_KEY: full.model_dump_json(exclude={"reference"})}
        try:
            (folder / WEIGHTS_FILE).write_bytes(save(load_file(weights), metadata))
        except SafetensorError as error:
            raise RumexError(f"{weights} is damaged; copy it again. ({error})") from None
