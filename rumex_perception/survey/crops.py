"""A plant's picture: a piece of one frame around it, at the camera's own scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from rumex_perception.arrays import Floats, Raster, RgbImage, Size
from rumex_perception.imaging.region import Window
from rumex_perception.leaves import Leaves
from rumex_perception.plants import FrameDetections, Plant
from rumex_perception.recordings.drive import DriveFrame

_MARGIN = 1.5  # the crop's side, in widths of the plant
_LEAST_SIDE = 0.4  # as a share of the frame's shorter side
_LEAF_MARGIN = 1.25  # the factor by which a leaf's box is enlarged in a mask


@dataclass(frozen=True, eq=False)
class PlantCrop:
    image: RgbImage
    detections: FrameDetections  # those of the whole frame
    parts: tuple[Plant, ...]  # the frame's rosettes that are this plant, the main one first
    box: Window  # in the frame
    frame_size: Size  # of the region that the detector looked at

    @classmethod
    def of(
        cls, frame: DriveFrame, detections: FrameDetections, parts: Sequence[Plant]
    ) -> PlantCrop:
        window = frame.geometry.window
        corner, size = np.array(window[:2]), np.array(window[2:])
        points = np.vstack(
            [parts[0].root, *(box for part in parts for box in part.members.corners)]
        )
        low, high = points.min(axis=0), points.max(axis=0)
        sides = np.minimum(round(max(_MARGIN * (high - low).max(), _LEAST_SIDE * size.min())), size)
        start = np.clip(np.rint((low + high - sides) / 2), corner, corner + size - sides)
        box = Window(*start.astype(int).tolist(), *sides.tolist())
        return cls(box.cut(frame.image).copy(), detections, tuple(parts), box, window[2:])

    @property
    def leaves(self) -> Leaves:
        """The plant's own, however doubtful."""
        return Leaves.concatenate([part.members for part in self.parts])

    @property
    def root(self) -> Floats:
        """The root's position, in fractions of the crop."""
        return ((self.parts[0].root - self.box[:2]) / self.box[2:]).clip(0, 1)

    def example(self) -> bytes:
        """A JPEG with the other plants painted out, so that a verdict on this one teaches nothing
        about its neighbours. Where plants overlap, this one's leaves stay."""
        detections, main = self.detections, self.parts[0]
        neighbours = [plant for plant in detections.plants if plant not in self.parts]
        others = self._mask(detections.candidates.corners)
        for plant in neighbours:  # a disc also hides its undetected leaves
            centre = np.rint(plant.root - self.box[:2]).astype(int).tolist()
            cv2.circle(others, centre, round(plant.reach), 1, cv2.FILLED)
        candidates = detections.candidates
        near = np.linalg.norm(candidates.center - main.root, axis=1) < main.reach
        doubtful = candidates[near & (candidates.score <= detections.threshold)]
        hidden = (others > 0) & (self._mask(self.leaves.corners) == 0)
        if not neighbours:  # then the doubtful leaves around its root are its own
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
