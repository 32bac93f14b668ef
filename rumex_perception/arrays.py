"""Names for the arrays that cross module borders."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
RgbImage: TypeAlias = NDArray[Any]  # height x width x 3, uint8
Raster: TypeAlias = NDArray[Any]  # floats by row and column, which OpenCV leaves untyped
Size: TypeAlias = tuple[int, int]  # width, height


def size_of(image: NDArray[Any]) -> Size:
    return image.shape[1], image.shape[0]
