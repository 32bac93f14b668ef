"""A camera's thread that waits for a frame's depth and TF, and takes the frame to the plant map."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from rumex_perception.localization import Fault, FrameGeometry, Localization
from rumex_perception.localization.checks.stamps import TIME_JUMPED_BACK
from rumex_perception.plants import Plant
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.looks import LookThread
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.ros.detector.worker import BACKLOG, Worker


class LocalizationThread:
    """It waits and decodes without the map's lock, so a slow camera holds up no other."""

    def __init__(
        self,
        camera: CameraChannel,
        plants: PlantList,
        looks: LookThread,
        pass_on: Callable[[FrameInFlight, Localization], None],
    ) -> None:
        self._camera, self._plants, self._looks, self._pass_on = camera, plants, looks, pass_on
        self._worker = Worker(
            self._process, lambda error: camera.diagnostics.failure("location", error), BACKLOG
        )

    def accept(self, frame: FrameInFlight) -> None:
        self._worker.offer(frame)

    def stop(self) -> None:
        self._worker.stop()

    def _process(self, frame: FrameInFlight) -> None:
        start, camera = time.thread_time(), self._camera
        if frame.synced.camera is None:  # the inputs report why
            self._pass_on(frame, Localization())
            return
        geometry = camera.conflict or self._admit(frame) or self._await_geometry(frame)
        with self._plants.lock:
            if isinstance(geometry, Fault):
                result = Localization(faults=(geometry,))
            else:
                camera.localizer.configure(frame.settings)
                self._plants.plant_map.awaits_looks = frame.awaits_looks
                result = camera.localizer.update(_plants_on_demand(frame), geometry, frame.picture)
                camera.last_measured = geometry if result.associations else camera.last_measured
            self._plants.publish(camera.name, frame, result)
        if result.associations and frame.awaits_looks:
            self._looks.accept(camera, frame, result)
        for fault in result.faults:
            camera.diagnostics.note(fault)
        if result.tracks is not None:
            camera.diagnostics.count("located", time.thread_time() - start)
        if result.tracks is None or result.footprint is not None:  # others have no ids to show
            self._pass_on(frame, result)

    def _admit(self, frame: FrameInFlight) -> Fault | None:
        with self._plants.lock:
            self._plants.track_in(frame.settings.fixed_frame)
            fault = self._camera.localizer.admit(frame.synced.seconds)
        if fault is TIME_JUMPED_BACK:
            self._camera.geometry.transforms.forget()
        return fault

    def _await_geometry(self, frame: FrameInFlight) -> FrameGeometry | Fault:
        source, stopping = self._camera.geometry, self._worker.stopping
        source.await_depth(frame, stopping)
        geometry = source.await_geometry(frame, stopping)
        if isinstance(geometry, Fault):
            return geometry
        with self._plants.lock:
            wanted = self._camera.localizer.needs_depth(
                geometry, len(frame.detections.candidates) > 0
            )
        return replace(geometry, depth=source.depth(frame)) if wanted else geometry


def _plants_on_demand(frame: FrameInFlight) -> Iterator[Plant]:
    yield from frame.detections.rosettes
