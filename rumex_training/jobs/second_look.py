"""The second look of a model that a job starts from or writes."""

from pathlib import Path

from rumex_perception.inference.model import STARTER, ModelInfo
from rumex_perception.species.encoder import Encoder
from rumex_perception.species.second_look import SecondLook
from rumex_training.export.model_folder import encoder_for


def second_look_of(info: ModelInfo, model: Path | None) -> SecondLook | None:
    """The encoder is read from `model` at once, so that a damaged file is found before training."""
    graph = encoder_for(info, model or STARTER)
    return SecondLook(Encoder(lambda: graph), info.probe) if info.probe else None
