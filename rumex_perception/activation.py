"""Which model runs when none is named."""

from pathlib import Path

from rumex_perception.model import STARTER


def active_model() -> Path:
    return STARTER
