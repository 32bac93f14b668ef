"""The thread that decodes the frames of all cameras, runs the network and publishes `~/leaves`."""

import time
from collections.abc import Callable, Mapping

from rclpy.clock import Clock

from rumex_perception.detector import Detector
from rumex_perception.familiarity import FieldWatch
from rumex_perception.imaging.messages import BadImage, decode_reduced
from rumex_perception.localization import Fault
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.geometry import FrameInFlight
from rumex_perception.ros.detector.inputs import SyncedFrame
from rumex_perception.ros.detector.results import leaf_array
from rumex_perception.ros.detector.worker import Worker
from rumex_perception.site.settings import DetectorSettings

_DRIFT_WINDOW = 10  # frames, one a second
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
        diagnostics: Diagnostics,
        clock: Clock,
        pass_on: Mapping[CameraChannel, Callable[[FrameInFlight], None]],
    ) -> None:
        self._current, self._diagnostics = current, diagnostics
        self._clock, self._pass_on = clock, pass_on
        self._worker = Worker(self._process, lambda error: diagnostics.failure("model", error))

    def accept(self, camera: CameraChannel, frame: SyncedFrame) -> None:
        camera.diagnostics.count("received")
        if not self._worker.offer((camera, frame), source=camera):
            camera.diagnostics.count("dropped")

    def stop(self) -> None:
        self._worker.stop()

    def _process(self, received: tuple[CameraChannel, SyncedFrame]) -> None:
        (camera, frame), start, diagnostics = received, time.perf_counter(), self._diagnostics
        detector, settings = self._current()
        try:
            picture = decode_reduced(frame.images.color, detector.reduction)
        except BadImage as error:
            camera.diagnostics.count("bad")
            camera.diagnostics.note(Fault("camera", "bad frames", str(error)))
            return
        detections = detector.first_look(picture)
        camera.publishers.leaves.publish(leaf_array(frame.header, detections.leaves))
        diagnostics.count("answered", self._clock.now().nanoseconds * 1e-9 - frame.seconds)

        if detections.out_of_rows:
            diagnostics.note(_OUT_OF_ROWS)
        settings, awaits_looks = (
            settings.with_threshold(detector.threshold),
            bool(detector.second_look),
        )
        answered = FrameInFlight(
            frame, picture, detector.region, detections, settings, awaits_looks
        )
        _watch_drift(camera, detector, answered)
        network = detections.seconds["network"]
        diagnostics.count("network", network)
        diagnostics.count("around the network", time.perf_counter() - start - network)
        self._pass_on[camera](answered)


def _watch_drift(camera: CameraChannel, detector: Detector, frame: FrameInFlight) -> None:
    if time.monotonic() < camera.drift_due:
        return
    camera.drift_due = time.monotonic() + 1
    if camera.drift is None or camera.drift.detector is not detector:
        camera.drift = FieldWatch(detector, _DRIFT_WINDOW)
    camera.drift.observe(frame.picture, frame.detections.leaves)
    if text := camera.drift.warning(frame.settings.drift_limit):
        camera.diagnostics.note(Fault("scene", "drift", text))
