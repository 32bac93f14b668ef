"""One camera: is this frame sound, and where on the ground is what it shows? Needs no ROS."""

from rumex_perception.localization.camera_model import CameraModel
from rumex_perception.localization.deprojection import Extrinsics
from rumex_perception.localization.depth import Depth
from rumex_perception.localization.faults import Fault
from rumex_perception.localization.geometry import FrameGeometry
from rumex_perception.localization.localizer import Localization, Localizer
from rumex_perception.localization.settings import LocalizerSettings

__all__ = [
    "CameraModel",
    "Depth",
    "Extrinsics",
    "Fault",
    "FrameGeometry",
    "Localization",
    "Localizer",
    "LocalizerSettings",
]
