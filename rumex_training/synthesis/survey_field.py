"""A drawn pasture with docks at known places, and a bag of a drive over it."""

from pathlib import Path

import cv2
import numpy as np

from rumex_perception.arrays import Floats, RgbImage
from rumex_perception.poses import BODY_TO_OPTICAL, pose_from, quaternion_from
from rumex_training.synthesis.canvas import Canvas
from rumex_training.synthesis.ground import thatched
from rumex_training.synthesis.noise import hsv
from rumex_training.synthesis.scene import Grower
from rumex_training.synthesis.survey_drive import BASE_HEIGHT, SurveyDrive, write_records
from rumex_training.synthesis.sward import Sward

_DRIVE = SurveyDrive(passes=6, length=4.0, spacing=0.65, gap=(14, 19))
_SIZE, _HEIGHT = (640, 480), 0.7
_PIXELS_A_METRE = 800  # of the ground, and so of a frame
_LEAF_LENGTH = 160
_GREEN = hsv(92, 0.58, 0.52)
_PATCHES, _CORNER = (7, 5), (-1.5, -0.875)  # each a square metre with one plant at the most
_DOCK_SHARE = 0.8


def write_survey_bag(path: Path, seed: int = 0) -> Floats:
    """Writes one .mcap file, and gives the docks' longitudes and latitudes."""
    ground, roots = _pasture(np.random.default_rng(seed))
    focal, centre = _PIXELS_A_METRE * _HEIGHT, np.subtract(_SIZE, 1) / 2
    intrinsics = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
    down = pose_from((0.6, 0, _HEIGHT - BASE_HEIGHT), quaternion_from(0, np.pi / 2, 0))
    mount = down @ pose_from((0, 0, 0), BODY_TO_OPTICAL)

    def picture(time: float) -> RgbImage:
        camera = _DRIVE.pose(time) @ mount
        to_ground = _HEIGHT * camera[:2, :3] @ np.linalg.inv(intrinsics)
        to_ground[:, 2] += camera[:2, 3] - _CORNER
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(ground, _PIXELS_A_METRE * to_ground, _SIZE, flags=flags)

    info = {"width": _SIZE[0], "height": _SIZE[1], "k": intrinsics, "distortion_model": "plumb_bob"}
    write_records(path, _DRIVE.records(picture, info, mount, jpeg=True))
    return _DRIVE.degrees(roots)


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
