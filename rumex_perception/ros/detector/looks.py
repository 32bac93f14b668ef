"""The thread that takes second looks for all cameras, so that no frame waits for one."""

import time
from collections.abc import Callable

from rumex_perception.detector import Detector
from rumex_perception.imaging.messages import decode_color
from rumex_perception.localization import Localization
from rumex_perception.localization.looks import due_looks
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.ros.detector.worker import Worker


class LookThread:
    """If it falls behind, it skips to each camera's newest frame. The map then asks again."""

    def __init__(
        self, detector: Callable[[], Detector], plants: PlantList, diagnostics: Diagnostics
    ) -> None:
        self._detector, self._plants, self._diagnostics = detector, plants, diagnostics
        self._worker = Worker(self._process, lambda error: diagnostics.failure("model", error))

    def accept(self, camera: CameraChannel, frame: FrameInFlight, result: Localization) -> None:
        self._worker.offer((frame, result), source=camera)

    def stop(self) -> None:
        self._worker.stop()

    def _process(self, located: tuple[FrameInFlight, Localization]) -> None:
        (frame, result), plant_map = located, self._plants.plant_map
        window = frame.region.window_in(frame.picture.size)
        with self._plants.lock:
            due = due_looks(plant_map, result.associations, frame.detections.rosettes, window)
        if not due or (second_look := self._detector().second_look) is None:
            return
        picture = frame.picture
        image = picture.image if picture.factor == 1 else decode_color(frame.synced.images.color)
        for plant_id, leaves, quality in due:
            start = time.perf_counter()
            log_odds = second_look.probe.log_odds(second_look.look(image, leaves))
            with self._plants.lock:
                plant_map.add_look(plant_id, log_odds, quality)
            self._diagnostics.count("second look", time.perf_counter() - start)
