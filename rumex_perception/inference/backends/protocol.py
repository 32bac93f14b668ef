"""The interface between the detector and an inference runtime."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np

from rumex_perception.arrays import RgbImage
from rumex_perception.errors import RumexError
from rumex_perception.inference.model import OUTPUT_NAMES
from rumex_perception.leaves import Leaves

BackendName = Literal["auto", "tensorrt", "cuda", "cpu"]


class NonFiniteOutput(RumexError):
    """The model gave NaN or infinity. This is an error, so that it can't pass for "no weeds"."""


class Backend(Protocol):
    """A loaded model. One thread may open it and another run it, but only one may run it."""

    name: BackendName
    fallbacks: tuple[str, ...]  # why `auto` passed over each faster backend

    def run(self, image: RgbImage) -> Leaves:
        """Returns every candidate leaf in an image of the model's input size, in its pixels."""


def leaves_from(outputs: Sequence[Any]) -> Leaves:
    """`outputs` are in the order of OUTPUT_NAMES."""
    columns = dict(zip(OUTPUT_NAMES, outputs, strict=True))
    if not all(np.isfinite(column).all() for column in columns.values()):
        raise NonFiniteOutput(
            "The model gave values that are not finite. Run it in full precision, or use another."
        )
    return Leaves(**columns | {"has_stem": columns["has_stem"] > 0.5})
