"""Whether the picture shows anything at all."""

import cv2
import numpy as np

from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.thumbnail import Thumbnail

_CELLS = (4, 4)
_LEAST_DETAIL = 0.7  # grey levels, at a scale where a sensor's noise has averaged out
_NIGHT, _DARK, _BRIGHT = 10, 40, 215  # mean grey levels; at night all detail is noise


class ExposureCheck:
    def check(self, frame: FrameGeometry, picture: Thumbnail) -> Fault | None:
        """A fault if most of the picture is blank. Grass, soil and leaves never are."""
        coarse = cv2.resize(picture.grey, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        # The smooth shading of a covered lens has no second derivative.
        detail = np.abs(cv2.Laplacian(coarse, cv2.CV_32F, borderType=cv2.BORDER_REPLICATE)) / 4
        cells = cv2.resize(detail, _CELLS, interpolation=cv2.INTER_AREA)
        brightness = cv2.mean(coarse)[0]
        if brightness > _NIGHT and 2 * np.count_nonzero(cells >= _LEAST_DETAIL) > cells.size:
            return None
        look = "dark" if brightness < _DARK else "white" if brightness > _BRIGHT else "blank"
        text = (
            f"The picture is {look}, so plants can't be seen. "
            "Check that the lens is clean and uncovered, and the light and the exposure."
        )
        return Fault("camera", "blind camera", text, serious=True)
