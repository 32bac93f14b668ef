"""A stored picture with a model's result for it, against which any runtime can be checked."""

from __future__ import annotations

import base64
from typing import Any, NamedTuple

import cv2
import numpy as np
from pydantic import BaseModel

from rumex_perception.arrays import Floats, RgbImage, Size
from rumex_perception.leaves import Leaves

_STORED_LEAVES = 5
_PICTURE_SIDE = 256


class Reference(BaseModel, frozen=True):
    png: str  # base64; lossless, so every machine decodes the same pixels
    leaves: dict[str, list[Any]]  # the highest-scoring leaves, as `Leaves.columns`

    @classmethod
    def showing(cls, image: RgbImage) -> Reference:
        small = cv2.resize(image, (_PICTURE_SIDE, _PICTURE_SIDE), interpolation=cv2.INTER_AREA)
        return cls(png=base64.b64encode(cv2.imencode(".png", small)[1].data).decode(), leaves={})

    def expecting(self, leaves: Leaves) -> Reference:
        best = leaves[np.argsort(-leaves.score)[:_STORED_LEAVES]]
        columns = {name: column.tolist() for name, column in best.columns().items()}
        return Reference(png=self.png, leaves=columns)

    def picture(self, size: Size) -> RgbImage:
        """The stored picture, mirror-padded or cropped to `size`.

        It is not resized, because resampling gives different pixels on different machines.
        """
        stored = cv2.imdecode(np.frombuffer(base64.b64decode(self.png), np.uint8), cv2.IMREAD_COLOR)
        assert stored is not None
        cut = stored[: size[1], : size[0]]
        below, right = size[1] - len(cut), size[0] - cut.shape[1]
        return cv2.copyMakeBorder(cut, 0, below, 0, right, cv2.BORDER_REFLECT)

    def mismatch(self, found: Leaves, pixels: float, score: float) -> str | None:
        """Describes how `found` differs from the stored leaves, in any order, or returns None."""
        columns: dict[str, Any] = self.leaves
        expected = Leaves(**columns)
        if not len(found):
            return "no rows came out"
        for row in range(len(expected)):
            leaf = expected[row]
            moved = np.abs(_points(found) - _points(leaf)).max(axis=(1, 2))
            score_error = np.abs(found.score - leaf.score)
            nearest = np.argmin(moved / pixels + score_error / score)
            if moved[nearest] > pixels or score_error[nearest] > score:
                return (
                    f"reference leaf {row} is off by {moved[nearest]:.3g} px "
                    f"and {score_error[nearest]:.3g} of score"
                )
        return None


class Difference(NamedTuple):
    """For each expected leaf, how far it differs from the nearest found leaf."""

    pixels: Floats  # the largest distance between corresponding keypoints or corners
    score: Floats


def difference(expected: Leaves, found: Leaves) -> Difference:
    moved = np.linalg.norm(_points(expected)[:, None] - _points(found), axis=-1).max(axis=-1)
    nearest = moved.argmin(axis=1)
    return Difference(moved.min(axis=1), np.abs(expected.score - found.score[nearest]))


def _points(leaves: Leaves) -> Floats:
    return np.concatenate([leaves.corners, leaves.keypoints], axis=1)
