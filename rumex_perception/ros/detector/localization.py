"""The thread that waits for a frame's depth and TF, runs the Localizer and publishes `~/plants`."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from std_msgs.msg import Header

from rumex_perception.localization import Fault, Localization, Localizer, Tracks
from rumex_perception.localization.localizer import TIME_JUMPED_BACK
from rumex_perception.plants import Plant
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.geometry import DetectedFrame, GeometrySource
from rumex_perception.ros.detector.publishers import Publishers
from rumex_perception.ros.detector.readiness import Readiness
from rumex_perception.ros.detector.serialized import plant_array
from rumex_perception.ros.detector.worker import BACKLOG, Worker


class LocalizationThread:
    def __init__(
        self,
        localizer: Localizer,
        publishers: Publishers,
        readiness: Readiness,
        geometry: GeometrySource,
        diagnostics: Diagnostics,
        pass_on: Callable[[DetectedFrame, Localization], None],
    ) -> None:
        self.conflict: Fault | None = None  # set by the node while the ROS graph is ambiguous
        self._localizer, self._publishers, self._readiness = localizer, publishers, readiness
        self._geometry, self._diagnostics, self._pass_on = geometry, diagnostics, pass_on
        self._listed: Tracks | None = None
        self._by_depth: list[bool] = []  # for the roots of the last frame that had any
        self._fixed_frame = ""
        self._worker = Worker(self._process, lambda e: diagnostics.failure("location", e), BACKLOG)

    def accept(self, frame: DetectedFrame) -> None:
        self._worker.offer(frame)

    def stop(self) -> None:
        self._worker.stop()

    def facts(self) -> dict[str, Any]:
        by_depth = self._by_depth
        sources = {"depth": any(by_depth), "ground plane": not all(by_depth)}
        return {
            "ground from": " and ".join(source for source, used in sources.items() if used),
            "plants": "" if self._listed is None else len(self._listed),
        }

    def _process(self, frame: DetectedFrame) -> None:
        start = time.thread_time()
        result = self._locate(frame)
        self._listed = result.tracks
        if result.measurements:
            self._by_depth = result.measurements.by_depth.tolist()
        if result.tracks is not None:
            header = Header(stamp=frame.synced.header.stamp, frame_id=frame.settings.fixed_frame)
            self._publishers.plants.publish(plant_array(header, result.tracks))
            self._readiness.renew(frame.synced.received + frame.settings.ready_timeout)
            self._diagnostics.count("located", time.thread_time() - start)
        for fault in result.faults:
            if fault.serious or fault is TIME_JUMPED_BACK:
                self._readiness.withdraw()
            self._diagnostics.note(fault)
        if result.tracks is None or result.measurements is not None:  # or it has no ids to show
            self._pass_on(frame, result)

    def _locate(self, frame: DetectedFrame) -> Localization:
        if frame.synced.camera is None:  # the inputs say why
            return Localization()
        if frame.settings.fixed_frame != self._fixed_frame:  # also after an activation
            self._fixed_frame = frame.settings.fixed_frame
            self._localizer.reset()
        if fault := self.conflict or self._localizer.admit(frame.synced.seconds):
            if fault is TIME_JUMPED_BACK:
                self._geometry.transforms.forget()
            return Localization(faults=(fault,))
        self._geometry.await_depth(frame, self._worker.stopping)
        geometry = self._geometry.await_geometry(frame, self._worker.stopping)
        if isinstance(geometry, Fault):
            return Localization(faults=(geometry,))
        self._localizer.configure(frame.settings)
        return self._localizer.update(_plants_on_demand(frame), geometry, frame.picture)


def _plants_on_demand(frame: DetectedFrame) -> Iterator[Plant]:
    yield from frame.detections.plants
