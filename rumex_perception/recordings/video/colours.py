"""Converts a video's colours to those of a photo, where OpenCV's FFmpeg does not.

The scaler of FFmpeg 8 obeys a video's colour description. OpenCV's builds with an older one treat
every video as BT.601, which shifts the greens of HD video and leaves HDR pale.
"""

import re
from functools import cache

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.recordings.video.structure import ColourCodes

_FIRST_CONVERTING_SCALER = 9  # libswscale's major version
_BT601 = 0.299, 0.114
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # of red and blue, by the matrix's code
_BT2020, _P3 = 9, 12
_TO_BT709 = {  # in linear light, by the primaries' code
    _BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    _P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_PQ, _HLG = 16, 18
_WHITE, _HLG_PEAK, _PQ_PEAK = 203, 1000, 10_000  # cd/m², as in BT.2408 and BT.2100
_GAMMA, _HLG_GAMMA = 2.4, 1.2
_SIGNAL = np.linspace(0, 1, 256)


def standard_colours(image: RgbImage, codes: ColourCodes) -> RgbImage:
    """What is brighter than HDR's reference white is clipped, as FFmpeg clips it."""
    if _opencv_converts():
        return image
    if weights := _LUMA_WEIGHTS.get(codes.matrix):
        correction = np.linalg.inv(_to_ycbcr(*weights)) @ _to_ycbcr(*_BT601)
        image = np.asarray(cv2.transform(image, correction), np.uint8)
    if codes.transfer not in (_PQ, _HLG) and codes.primaries not in _TO_BT709:
        return image
    light = _light(image, codes.transfer)
    if matrix := _TO_BT709.get(codes.primaries):
        light = np.asarray(cv2.transform(light, np.array(matrix)), np.float32)
    return np.asarray(cv2.convertScaleAbs(cv2.pow(light.clip(0, 1), 1 / _GAMMA), alpha=255))


@cache
def _opencv_converts() -> bool:
    version = re.search(r"swscale:\s+YES \((\d+)", cv2.getBuildInformation())
    return version is not None and int(version[1]) >= _FIRST_CONVERTING_SCALER


def _to_ycbcr(red: float, blue: float) -> Floats:
    luma, (r, _, b) = np.array([red, 1 - red - blue, blue]), np.eye(3)
    return np.array([luma, (b - luma) / (2 - 2 * blue), (r - luma) / (2 - 2 * red)])


def _light(image: RgbImage, transfer: int) -> Floats:
    """What a display shows, as a share of reference white. The constants are BT.2100's."""
    if transfer == _PQ:
        power = _SIGNAL ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        return _looked_up(image, ratio ** (1 / 0.1593017578125) * _PQ_PEAK / _WHITE)
    if transfer == _HLG:
        bright = (np.exp((_SIGNAL - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = _looked_up(image, np.where(_SIGNAL <= 0.5, _SIGNAL**2 / 3, bright))
        luminance = cv2.transform(scene, _to_ycbcr(*_LUMA_WEIGHTS[_BT2020])[:1])
        return scene * (luminance ** (_HLG_GAMMA - 1) * (_HLG_PEAK / _WHITE))[..., None]
    return _looked_up(image, _SIGNAL**_GAMMA)


def _looked_up(image: RgbImage, table: Floats) -> Floats:
    return np.asarray(cv2.LUT(image, table.astype(np.float32)))
