"""The demo's survey: a drawn pasture with docks at known places, and a bag of a drive over it."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage
from rumex_training.synthesis.canvas import Canvas
from rumex_training.synthesis.drive.bag import records_of, write_records
from rumex_training.synthesis.drive.camera import SimulatedCamera
from rumex_training.synthesis.drive.pasture import Pasture, Turf
from rumex_training.synthesis.drive.route import passes
from rumex_training.synthesis.drive.scenarios import survey_drive
from rumex_training.synthesis.ground import thatched
from rumex_training.synthesis.noise import hsv
from rumex_training.synthesis.scene import Grower
from rumex_training.synthesis.sward import Sward

_CAMERA = SimulatedCamera(
    height=0.7, size=(640, 480), focal=0.875, off_centre=(-0.5, -0.5), distortion=(0.0,) * 5
)
_PIXELS_A_METRE = 800  # of the ground, and so of a frame
_LEAF_LENGTH = 160
_GREEN = hsv(92, 0.58, 0.52)
_PATCHES, _CORNER = (7, 5), (-1.5, -0.875)  # each a square metre with one plant at the most
_DOCK_SHARE = 0.8


def write_survey_bag(path: Path, seed: int = 0) -> Floats:
    """Writes one .mcap file, and gives the docks' longitudes and latitudes."""
    ground, roots = _pasture(np.random.default_rng(seed))
    drive = replace(
        survey_drive(gap=(14, 19)),
        route=passes(6, length=4.0, spacing=0.65),
        pasture=Pasture(roots, turf=Turf(ground, _PIXELS_A_METRE, _CORNER)),
        cameras=[_CAMERA],
    )
    write_records(path, records_of(drive, jpeg=True))
    return drive.gnss.degrees(roots)


def _pasture(rng: np.random.Generator) -> tuple[RgbImage, Floats]:
    """Its picture, and the roots in metres."""
    side, (columns, rows) = _PIXELS_A_METRE, _PATCHES
    sward = Sward.random(rng, (side, side), _GREEN, _LEAF_LENGTH)
    grass = thatched(rng, sward).picture
    ground, roots = np.zeros((rows * side, columns * side, 3), np.uint8), []
    for row, column in np.ndindex(rows, columns):
        canvas = Canvas(grass[:: (-1) ** row, :: (-1) ** column].copy())  # mirrored, so seamless
        grower = Grower(rng, canvas, None, _GREEN, _LEAF_LENGTH, worn_share=0.2)
        if 0 < row < rows - 1 and 0 < column < columns - 1 and rng.random() < _DOCK_SHARE:
            root = rng.uniform(0.28, 0.72, 2)
            grower.dock(root * side)
            roots.append(root + np.add((column, row), _CORNER))
        elif rng.random() < 0.3:
            grower.other_weed(rng.uniform(0.3, 0.7, 2) * side)
        patch = cv2.GaussianBlur(sward.overgrow(rng, canvas.picture, 0.02, dry=0.3), (3, 3), 0.5)
        ground[row * side :][:side, column * side :][:, :side] = patch.clip(0, 1) * 255
    return ground, np.array(roots)
