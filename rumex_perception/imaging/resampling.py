"""Scaling and warping without aliasing."""

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage, Size, size_of


def rescale(image: RgbImage, scale: float) -> RgbImage:
    """Scale by exactly `scale` about the top left corner, without aliasing.

    Halving has a fast path in OpenCV, which area averaging by any other factor lacks.
    """
    if min(size_of(image)) * scale < 1:
        return image[:1, :1]
    while scale <= 0.5:
        width, height = size_of(image)
        even = image[: height - height % 2, : width - width % 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if (scale := 2 * scale) == 1:
            return image
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)


def warp(image: RgbImage, matrix: Floats, size: Size) -> RgbImage:
    linear = matrix[:, :2]
    # Halving first keeps a strong reduction from aliasing.
    while abs(np.linalg.det(linear)) < 0.6**2 and min(size_of(image)) > 1:
        image, linear = rescale(image, 0.5), linear * 2
    # OpenCV's origin is the first pixel's centre, and ours is that pixel's corner.
    shift = matrix[:, 2] + linear @ (0.5, 0.5) - 0.5
    return cv2.warpAffine(image, np.column_stack([linear, shift]), size, flags=cv2.INTER_LINEAR)
