"""The rumex_detector lifecycle node."""

from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.localization import Fault, Localizer
from rumex_perception.localization.faults import Area
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.intake import Intake
from rumex_perception.ros.common.parameters import Parameters
from rumex_perception.ros.common.transforms import Transforms
from rumex_perception.ros.detector.geometry import GeometrySource
from rumex_perception.ros.detector.inputs import Inputs, SyncedFrame
from rumex_perception.ros.detector.model_slot import ModelSlot
from rumex_perception.ros.detector.pipeline import Pipeline
from rumex_perception.ros.detector.publishers import Publishers
from rumex_perception.ros.detector.readiness import Readiness
from rumex_perception.site.settings import DetectorSettings

_INACTIVE = Fault("model", "inactive", "The node is not active.")


class DetectorNode(LifecycleNode):
    """Whatever may load a model is left to the executor, where it holds no frame up."""

    def __init__(self, **options: Any) -> None:
        super().__init__("rumex_detector", **options)
        self._models, self._localizer = ModelSlot(), Localizer()
        self._pipeline: Pipeline | None = None
        self._settings = Parameters(self, DetectorSettings, self._models.change, ["autostart"])
        self._outputs, self._diagnostics = Publishers(self), Diagnostics(self)
        self._readiness = Readiness(self._outputs.ready)

        chores = {self._watch_graph: 0.2, self._report: 1 / 15}
        self._intake = Intake(self, chores, partial(self._diagnostics.failure, "camera"))
        self._geometry = GeometrySource(Transforms(self, self._intake), self._diagnostics)
        self._inputs = Inputs(self, self._intake, self._diagnostics, self._on_frame)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # which a paused bag does not stop
        self.create_timer(1.0, self._follow_activation, clock=steady)

    def start(self) -> None:
        if self._settings.current.autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise RumexError("The detector can't start without a model.")
            self.trigger_activate()
        self._intake.start()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._models.load(self._settings.current)
        except Exception as error:  # rclpy would swallow it without a word
            self._diagnostics.failure("model", error)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pipeline = Pipeline(
            self._current,
            self._localizer,
            self._outputs,
            self._readiness,
            self._geometry,
            self._diagnostics,
            self.get_clock(),
        )
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        self._models.detector = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        self._intake.stop()
        self._stop()
        super().destroy_node()

    def _stop(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.stop()
            self._readiness.withdraw()

    def _current(self) -> tuple[Detector, DetectorSettings]:
        assert self._models.detector is not None
        return self._models.detector, self._settings.current

    def _on_frame(self, frame: SyncedFrame) -> None:
        if pipeline := self._pipeline:
            pipeline.accept(frame)

    def _follow_activation(self) -> None:
        self._models.follow_activation(self._settings.current)

    def _watch_graph(self) -> None:
        pipeline = self._pipeline
        self._inputs.poll(active=pipeline is not None)
        if pipeline:
            conflict = pipeline.localization.conflict = self._namesake() or self._inputs.conflict()
            if conflict:
                self._readiness.withdraw()
                self._diagnostics.note(conflict)

    def _namesake(self) -> Fault | None:
        topic = self._outputs.ready.topic_name
        if self.count_publishers(topic) < 2:
            return None
        text = (
            f"Another node publishes {topic} too, so plants are not listed. "
            "Stop it, or give each detector its own `name`."
        )
        return Fault("location", "second detector", text, serious=True)

    def _report(self) -> None:
        self._readiness.publish()
        if self._diagnostics.due:
            own = self._inputs.faults() if self._pipeline else [_INACTIVE]
            for fault in *own, *self._models.faults():
                self._diagnostics.note(fault)
            self._diagnostics.publish(self._values())

    def _values(self) -> dict[Area, dict[str, Any]]:
        diagnostics, pipeline = self._diagnostics, self._pipeline
        return {
            "camera": {
                "topic": self._inputs.image.topic,
                "input rate (Hz)": diagnostics.rate("received"),
                "frames received": diagnostics.total("received"),
                "frames dropped": diagnostics.total("dropped"),
                "bad frames": diagnostics.total("bad"),
            },
            "model": {
                **self._models.facts(),
                "output rate (Hz)": diagnostics.rate("answered"),
                "age p50 (ms)": diagnostics.milliseconds("answered"),
                "age p95 (ms)": diagnostics.milliseconds("answered", 95),
                "network (ms)": diagnostics.milliseconds("network"),
                "around the network (ms)": diagnostics.milliseconds("around the network"),
            },
            "location": {
                "depth rate (Hz)": diagnostics.rate("depth"),
                "output rate (Hz)": diagnostics.rate("located"),
                "keypoints (ms)": diagnostics.milliseconds("keypoints"),
                "locating (ms)": diagnostics.milliseconds("located"),
                "ready": bool(self._readiness),
                **(pipeline.localization.facts() if pipeline else {}),
            },
            "scene": {},
        }
