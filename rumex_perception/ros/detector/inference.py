"""The thread that decodes each frame, runs the network and publishes `~/leaves`."""

import time
from collections.abc import Callable

from rclpy.clock import Clock

from rumex_perception.arrays import RgbImage
from rumex_perception.detector import Detector
from rumex_perception.imaging.messages import BadImage, decode_reduced
from rumex_perception.imaging.statistics import DriftWatch
from rumex_perception.localization import Fault
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.geometry import DetectedFrame
from rumex_perception.ros.detector.inputs import SyncedFrame
from rumex_perception.ros.detector.publishers import Publishers
from rumex_perception.ros.detector.serialized import leaf_array
from rumex_perception.ros.detector.worker import Worker
from rumex_perception.site.settings import DetectorSettings

_OUT_OF_ROWS = Fault(
    "model",
    "too many leaves",
    "A frame's leaves fill all of the model's rows, so the weakest may be missing. "
    "Narrow `roi`, or lower the camera.",
)


class InferenceThread:
    """`current` gives the detector and the settings to use for the next frame."""

    def __init__(
        self,
        current: Callable[[], tuple[Detector, DetectorSettings]],
        publishers: Publishers,
        diagnostics: Diagnostics,
        clock: Clock,
        pass_on: Callable[[DetectedFrame], None],
    ) -> None:
        self._current, self._publishers, self._diagnostics = current, publishers, diagnostics
        self._clock, self._pass_on = clock, pass_on
        self._drift: DriftWatch | None = None
        self._drift_checked = 0.0
        self._worker = Worker(self._process, lambda error: diagnostics.failure("model", error))

    def accept(self, frame: SyncedFrame) -> None:
        self._diagnostics.count("received")
        if not self._worker.offer(frame):
            self._diagnostics.count("dropped")

    def stop(self) -> None:
        self._worker.stop()

    def _process(self, frame: SyncedFrame) -> None:
        start, diagnostics = time.perf_counter(), self._diagnostics
        detector, settings = self._current()
        try:
            picture = decode_reduced(frame.image, detector.reduction)
        except BadImage as error:
            diagnostics.count("bad")
            diagnostics.note(Fault("camera", "bad frames", str(error)))
            return
        detections = detector.process(picture.image, picture.factor)
        self._publishers.leaves.publish(leaf_array(frame.header, detections.leaves))
        diagnostics.count("answered", self._clock.now().nanoseconds * 1e-9 - frame.seconds)

        if detections.out_of_rows:
            diagnostics.note(_OUT_OF_ROWS)
        self._watch_drift(detector, picture.image, settings)
        network = detections.seconds["network"]
        diagnostics.count("network", network)
        diagnostics.count("around the network", time.perf_counter() - start - network)
        self._pass_on(DetectedFrame(frame, picture, detector.region, detections, settings))

    def _watch_drift(self, detector: Detector, image: RgbImage, settings: DetectorSettings) -> None:
        expected = detector.model.info.scene
        if expected is None or time.monotonic() - self._drift_checked < 1:
            return
        self._drift_checked = time.monotonic()
        if self._drift is None or self._drift.expected != expected:
            self._drift = DriftWatch(expected)
        self._drift.observe(detector.region.within(image).cut(image))
        if departures := self._drift.departures(settings.drift_limit):
            text = (
                f"The scene has drifted from what the model was adapted to: {', '.join(departures)}"
                ". Check the lens and the exposure, or record and adapt again."
            )
            self._diagnostics.note(Fault("scene", "drift", text))
