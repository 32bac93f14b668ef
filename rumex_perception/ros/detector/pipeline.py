"""The threads that frames pass through while the node is active."""

from collections.abc import Callable, Sequence

from rclpy.clock import Clock

from rumex_perception.detector import Detector
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.inference import InferenceThread
from rumex_perception.ros.detector.keypoints import KeypointThread
from rumex_perception.ros.detector.localization import LocalizationThread
from rumex_perception.ros.detector.looks import LookThread
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.ros.detector.visualization import VisualizationThread
from rumex_perception.site.settings import DetectorSettings


class Pipeline:
    """All cameras share a thread for the network and one for second looks, and own the rest."""

    def __init__(
        self,
        current: Callable[[], tuple[Detector, DetectorSettings]],
        cameras: Sequence[CameraChannel],
        plants: PlantList,
        diagnostics: Diagnostics,
        clock: Clock,
    ) -> None:
        self._threads: list[KeypointThread | LocalizationThread | VisualizationThread] = []
        self._looks = LookThread(lambda: current()[0], plants, diagnostics)
        pass_on = {}
        for camera in cameras:
            visualization = VisualizationThread(camera, plants)
            localization = LocalizationThread(camera, plants, self._looks, visualization.accept)
            keypoints = KeypointThread(camera, localization.accept)
            self._threads += keypoints, localization, visualization
            pass_on[camera] = keypoints.accept
        self._inference = InferenceThread(current, diagnostics, clock, pass_on)
        self.accept = self._inference.accept

    def stop(self) -> None:
        self._inference.stop()
        for thread in self._threads:
            thread.stop()
        self._looks.stop()
