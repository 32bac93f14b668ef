"""The threads that frames pass through while the node is active."""

from collections.abc import Callable, Sequence

from rclpy.clock import Clock

from rumex_perception.detector import Detector
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.inference import InferenceThread
from rumex_perception.ros.detector.keypoints import KeypointThread
from rumex_perception.ros.detector.localization import LocalizationThread
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.ros.detector.visualization import VisualizationThread
from rumex_perception.site.settings import DetectorSettings


class Pipeline:
    """One thread runs the model for all cameras. Each camera has its own threads after that."""

    def __init__(
        self,
        current: Callable[[], tuple[Detector, DetectorSettings]],
        cameras: Sequence[CameraChannel],
        plants: PlantList,
        diagnostics: Diagnostics,
        clock: Clock,
    ) -> None:
        self._threads: list[KeypointThread | LocalizationThread | VisualizationThread] = []
        pass_on = {}
        for camera in cameras:
            visualization = VisualizationThread(camera, plants)
            localization = LocalizationThread(camera, plants, visualization.accept)
            keypoints = KeypointThread(camera, localization.accept)
            self._threads += keypoints, localization, visualization
            pass_on[camera] = keypoints.accept
        self._inference = InferenceThread(current, diagnostics, clock, pass_on)
        self.accept = self._inference.accept

    def stop(self) -> None:
        self._inference.stop()
        for thread in self._threads:
            thread.stop()
