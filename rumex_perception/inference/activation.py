"""Keeps track of the active model, which runs when none is named.

Activated models are copied into the user's data folder, under a hash of their content. One small
file names the current and the previous model, so replacing that file switches models atomically.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rumex_perception.errors import RumexError
from rumex_perception.files import write_atomically
from rumex_perception.folders import data_folder
from rumex_perception.inference.backends import BackendName, open_backend
from rumex_perception.inference.backends.self_check import is_half
from rumex_perception.inference.model import ONNX_FILE, STARTER, WEIGHTS_FILE, Model, ModelInfo

_STARTER = "starter"


class ModelChoice(BaseModel, frozen=True):
    current: str
    previous: str | None


def active_model() -> Path:
    return _folder(read_choice().current)


def stored_models() -> dict[str, Path]:
    """Model folders by the name that `activate` takes.

    The starter comes first, then fetched models, then activated ones from oldest to newest.
    """
    fetched = sorted(data_folder().glob(f"models/[!.]*/{ONNX_FILE}"))
    activated = sorted(data_folder().glob(f"activated/*/{ONNX_FILE}"), key=os.path.getmtime)
    return {_STARTER: STARTER} | {file.parent.name: file.parent for file in fetched + activated}


def activate(location: Path, backend: BackendName = "auto") -> Path:
    """Checks the model, builds its engine if it needs one, and returns where its copy is kept.

    `location` is a model's path or, if there is no model there, the name of a stored model.
    """
    is_path = location.is_file() or (location / ONNX_FILE).is_file()
    stored = None if is_path else stored_models().get(str(location))
    model = Model.open(stored or location)
    open_backend(model, backend)
    model.encoder_graph()  # raises if it is damaged
    name = _STARTER if stored == STARTER else _store(model)
    try:
        before = read_choice()
    except RumexError:  # activating a model repairs a damaged active.json
        before = ModelChoice(current=_STARTER, previous=None)
    if name != before.current:
        _write_choice(ModelChoice(current=name, previous=before.current))
    return _folder(name)


def activate_previous(backend: BackendName = "auto") -> Path:
    """Exchanges the current and the previous model, so a second call undoes the first."""
    before = read_choice()
    if before.previous is None:
        raise RumexError("No model has been activated yet, so the starter is running already.")
    open_backend(Model.open(_folder(before.previous)), backend)
    _write_choice(ModelChoice(current=before.previous, previous=before.current))
    return _folder(before.previous)


def _store(model: Model) -> str:
    graph = model.path.read_bytes()
    name = hashlib.sha256(graph).hexdigest()[:12]
    write_atomically(_folder(name) / ONNX_FILE, graph)
    # The node needs no weights, but `rumex adapt` starts from the active model's.
    if weights := weights_of(model):
        write_atomically(_folder(name) / WEIGHTS_FILE, weights.read_bytes())
    return name


def weights_of(model: Model) -> Path | None:
    """Finds the model's weights file, beside the model or among the stored models.

    A renamed or half-precision copy gets the weights of its original.
    """
    for folder in (model.path.parent, *stored_models().values()):
        weights = folder / WEIGHTS_FILE
        with suppress(RumexError):  # there is no model, or a damaged one
            if weights.is_file() and _identity(Model.open(folder)) == _identity(model):
                return weights
    return None


def _identity(model: Model) -> ModelInfo:
    """The metadata that a model shares with its half-precision copy."""
    lineage = model.info.lineage[:-1] if is_half(model) else model.info.lineage
    return model.info.model_copy(update={"lineage": lineage})


def _folder(name: str) -> Path:
    return STARTER if name == _STARTER else data_folder() / "activated" / name


def _choice_file() -> Path:
    return data_folder() / "active.json"


def read_choice() -> ModelChoice:
    try:
        return ModelChoice.model_validate_json(_choice_file().read_bytes())
    except FileNotFoundError:
        return ModelChoice(current=_STARTER, previous=None)
    except ValidationError:
        raise RumexError(
            f"{_choice_file()} is damaged, so the active model is unknown. "
            "Run `rumex activate MODEL` again."
        ) from None


def _write_choice(choice: ModelChoice) -> None:
    write_atomically(_choice_file(), choice.model_dump_json().encode())
