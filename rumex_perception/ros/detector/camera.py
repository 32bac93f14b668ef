"""All that the node keeps for one camera."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from rumex_perception.familiarity import FieldWatch
from rumex_perception.localization import Fault, FrameGeometry, Localizer
from rumex_perception.localization.faults import Area
from rumex_perception.mapping import PlantMap
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.transforms import Transforms
from rumex_perception.ros.detector.geometry import GeometrySource
from rumex_perception.ros.detector.inputs import Inputs, SyncedFrame
from rumex_perception.ros.detector.publishers import CameraPublishers


class CameraChannel:
    """The name is empty if this is the only camera. Otherwise it begins the camera's topics."""

    def __init__(
        self,
        node: Node,
        name: str,
        group: CallbackGroup,
        diagnostics: Diagnostics,
        transforms: Transforms,
        plant_map: PlantMap,
        on_frame: Callable[["CameraChannel", SyncedFrame], None],
    ) -> None:
        prefix = f"{name}/" if name else ""
        self.name, self.diagnostics = name, diagnostics
        self.inputs = Inputs(node, prefix, group, diagnostics, partial(on_frame, self))
        self.publishers = CameraPublishers(node, prefix)
        self.geometry = GeometrySource(transforms, diagnostics)
        self.localizer = Localizer(plant_map=plant_map)
        self.conflict: Fault | None = None  # set while the ROS graph is ambiguous
        self.drift: FieldWatch | None = None
        self.drift_due = 0.0  # on the monotonic clock
        self.last_measured: FrameGeometry | None = None  # the last frame with a root in it

    def facts(self) -> dict[Area, dict[str, Any]]:
        diagnostics = self.diagnostics
        return {
            "camera": {
                "topic": self.inputs.image.topic,
                "input rate (Hz)": diagnostics.rate("received"),
                "frames received": diagnostics.total("received"),
                "frames dropped": diagnostics.total("dropped"),
                "bad frames": diagnostics.total("bad"),
            },
            "location": {
                "depth rate (Hz)": diagnostics.rate("depth"),
                "output rate (Hz)": diagnostics.rate("located"),
                "keypoints (ms)": diagnostics.milliseconds("keypoints"),
                "locating (ms)": diagnostics.milliseconds("located"),
                "ground from": self._ground_source(),
            },
            "scene": {},
        }

    def _ground_source(self) -> str:
        if (frame := self.last_measured) is None:
            return ""
        has_depth = frame.ground is not None and frame.ground.worst_level() is not None
        return "depth" if has_depth else "ground plane"
