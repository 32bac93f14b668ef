"""Checks a backend against the reference result that is stored in the model."""

from typing import NamedTuple

from rumex_perception.errors import RumexError
from rumex_perception.inference.backends.protocol import Backend
from rumex_perception.inference.model import Model

HALVED = "converted to half precision"  # the last lineage entry of a half-precision model


class Tolerance(NamedTuple):
    pixels: float
    score: float


FULL_TOLERANCE = Tolerance(pixels=0.25, score=0.002)
HALF_TOLERANCE = Tolerance(pixels=2.0, score=0.02)


def is_half(model: Model) -> bool:
    return model.info.lineage[-1:] == (HALVED,)


def check(backend: Backend, model: Model) -> None:
    """Raises unless the backend reproduces the reference. The run also warms the backend up."""
    reference = model.info.reference
    if reference is None or not reference.leaves:
        raise RumexError(
            f"{model.path} holds no reference result to check a backend by. "
            "Write it again with `rumex export`."
        )
    found = backend.run(reference.picture(model.input_size))
    mismatch = reference.mismatch(found, *(HALF_TOLERANCE if is_half(model) else FULL_TOLERANCE))
    if mismatch:
        remedy = "Use the full-precision model" if is_half(model) else "Copy the model again"
        raise RumexError(
            f"The {backend.name} backend fails the self-check of {model.path}: {mismatch}. "
            f"{remedy}, or choose another backend."
        )
