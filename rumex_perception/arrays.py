"""Type aliases for the arrays that modules pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Bools: TypeAlias = NDArray[np.bool_]
RgbImage: TypeAlias = NDArray[Any]  # height x width x 3, uint8
Raster: TypeAlias = NDArray[Any]  # a float image; OpenCV's stubs give it no dtype
Size: TypeAlias = tuple[int, int]  # width, height


def size_of(image: NDArray[Any]) -> Size:
    return image.shape[1], image.shape[0]
