"""A plant's picture: a piece of one frame around it, at the camera's own scale."""

from __future__ import annotations

from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from rumex_perception.arrays import Floats, Raster, RgbImage, Size
from rumex_perception.imaging.region import Window
from rumex_perception.plants import FrameDetections, Plant
from rumex_perception.recordings.drive import DriveFrame

_MARGIN = 1.5  # the crop's side, in widths of the plant
_LEAST_SIDE = 0.4  # as a share of the frame's shorter side
_LEAF_MARGIN = 1.25  # the factor by which a leaf's box is enlarged in a mask


@dataclass(frozen=True, eq=False)
class PlantCrop:
    image: RgbImage
    detections: FrameDetections  # those of the whole frame
    plant: Plant
    box: Window  # in the frame
    frame_size: Size  # of the region that the detector looked at

    @classmethod
    def of(cls, frame: DriveFrame, detections: FrameDetections, plant: Plant) -> PlantCrop:
        window = frame.geometry.window
        corner, size = np.array(window[:2]), np.array(window[2:])
        points = np.vstack([plant.root, *detections.leaves[list(plant.leaves)].corners])
        low, high = points.min(axis=0), points.max(axis=0)
        sides = np.minimum(round(max(_MARGIN * (high - low).max(), _LEAST_SIDE * size.min())), size)
        start = np.clip(np.rint((low + high - sides) / 2), corner, corner + size - sides)
        box = Window(*start.astype(int).tolist(), *sides.tolist())
        return cls(box.cut(frame.image).copy(), detections, plant, box, window[2:])

    @property
    def root(self) -> Floats:
        """The root's position, in fractions of the crop."""
        return ((self.plant.root - self.box[:2]) / self.box[2:]).clip(0, 1)

    def example(self) -> bytes:
        """A JPEG with the other plants painted out, so that a verdict on this one teaches nothing
        about its neighbours. Where plants overlap, this one's leaves stay."""
        detections = self.detections
        others = self._mask(detections.candidates.corners)
        for plant in detections.plants:
            if plant is not self.plant:  # a disc also hides its undetected leaves
                centre = np.rint(plant.root - self.box[:2]).astype(int).tolist()
                cv2.circle(others, centre, round(plant.reach), 1, cv2.FILLED)
        candidates = detections.candidates
        near = np.linalg.norm(candidates.center - self.plant.root, axis=1) < self.plant.reach
        doubtful = candidates[near & (candidates.score <= detections.threshold)]
        own = self._mask(detections.leaves[list(self.plant.leaves)].corners)
        hidden = (others > 0) & (own == 0)
        if len(detections.plants) == 1:  # then the doubtful leaves around its root are its own
            hidden &= self._mask(doubtful.corners) == 0
        image = self.image.copy()
        image[hidden] = np.median(image[::8, ::8], axis=(0, 1))
        file = BytesIO()
        Image.fromarray(image).save(file, "JPEG", quality=92, subsampling=0)
        return file.getvalue()

    def _mask(self, boxes: Floats) -> Raster:
        mask = np.zeros(self.image.shape[:2], np.uint8)
        for corners in boxes:
            middle = corners.mean(axis=0)
            outline = middle + _LEAF_MARGIN * (corners - middle) - self.box[:2]
            cv2.fillConvexPoly(mask, np.rint(outline).astype(np.int32), 1)
        return mask
