"""Checkpoints written by the RumexLeaves and MAAD authors' programs."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rumex_perception.errors import RumexError
from rumex_perception.inference.model import ModelInfo
from rumex_training.network.paper.network import PaperNetwork
from rumex_training.network.paper.targets import UNIT

_RENAMES = (
    (r"^(module\.)?model\.", ""),
    (r"^(?=conv1|bn1|layer\d)", "backbone."),
    (r"^deconv_layers\.", "neck."),
    (r"\.offset_conv\.", ".offset."),
    (r"\.modulator_conv\.", ".mask."),
    (r"\.regular_conv\.", ".kernel."),
)
_TRAINING_ONLY = ("attention_low.", "attention_high.")  # MAAD's attention modules


def read_checkpoint(path: Path) -> tuple[PaperNetwork, ModelInfo]:
    """Returns the network in eval mode, and the metadata for a model made from it."""
    tensors = {_renamed(name): tensor for name, tensor in _read_tensors(path).items()}
    tensors = {name: t for name, t in tensors.items() if not name.startswith(_TRAINING_ONLY)}
    network = PaperNetwork(pretrained=False)
    if fault := _first_mismatch(tensors, network.state_dict()):
        raise RumexError(
            f"{path} does not hold the published network: {fault}. "
            "Give final_model.pth, or a ResNet-50 checkpoint of the RumexLeaves or MAAD program."
        )
    network.load_state_dict(tensors)
    info = ModelInfo(
        network=network.name,
        input_size=(UNIT, UNIT),
        threshold=network.threshold,
        lineage=(f"imported from {path.name}",),
    )
    return network.eval(), info


def _read_tensors(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise RumexError(f"There is no checkpoint at {path}. Give a .pth file.")
    try:
        with torch.serialization.safe_globals(_numpy_types()), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about pickle protocols; real problems raise
            with path.open("rb") as file:
                stored = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged pickle can raise nearly anything
        if wanted := re.search(r"GLOBAL (\S+)", str(error)):
            raise RumexError(
                f"Loading {path} would run {wanted[1]}, so it is refused. "
                'Ask its author for a file that holds only {"model": state_dict}.'
            ) from None
        raise RumexError(
            f"{path} is not a whole PyTorch checkpoint. If a copy was cut short, copy it again."
        ) from error
    tensors = stored.get("model", stored) if isinstance(stored, dict) else None
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        raise RumexError(f'{path} has no tensors under "model". Give the authors\' .pth file.')
    return {str(name): tensor for name, tensor in tensors.items()}


def _numpy_types() -> list[Any]:
    """The NumPy types to allow when unpickling scores, under their NumPy 1 and 2 names."""
    makers: list[Any] = [np.float64().__reduce__()[0], np.zeros(0).__reduce__()[0]]
    named = [
        (maker, f"numpy.{core}.multiarray.{maker.__name__}")
        for maker in makers
        for core in ("core", "_core")
    ]
    return [*named, np.ndarray, np.dtype, *(type(np.dtype(code)) for code in "?ilqefd")]


def _renamed(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _first_mismatch(given: dict[str, Tensor], wanted: dict[str, Tensor]) -> str | None:
    for name, tensor in wanted.items():
        if name not in given:
            return f"{name} is missing"
        if given[name].shape != tensor.shape:
            return f"{name} has shape {list(given[name].shape)}, not {list(tensor.shape)}"
        if not given[name].isfinite().all():
            return f"{name} holds values that are not finite"
    return next((f"{name} is extra" for name in given if name not in wanted), None)
