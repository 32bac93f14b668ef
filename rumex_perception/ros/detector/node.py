"""The rumex_detector lifecycle node."""

from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.localization import Fault
from rumex_perception.localization.faults import Area
from rumex_perception.ros.common.diagnostics import Diagnostics
from rumex_perception.ros.common.intake import Intake
from rumex_perception.ros.common.parameters import Parameters
from rumex_perception.ros.common.transforms import Transforms
from rumex_perception.ros.detector.camera import CameraChannel
from rumex_perception.ros.detector.inputs import SyncedFrame
from rumex_perception.ros.detector.model_slot import ModelSlot
from rumex_perception.ros.detector.pipeline import Pipeline
from rumex_perception.ros.detector.plant_list import PlantList
from rumex_perception.site.settings import DetectorSettings, NodeSettings

_INACTIVE = Fault("model", "inactive", "The node is not active.")


class DetectorNode(LifecycleNode):
    """Callbacks that may load a model run in the executor, where they hold up no frame."""

    def __init__(self, **options: Any) -> None:
        super().__init__("rumex_detector", **options)
        self._models = ModelSlot()
        self._pipeline: Pipeline | None = None
        self._settings = Parameters(
            self, NodeSettings, self._models.change, read_only=["autostart", "cameras"]
        )
        names = self._settings.current.camera_names
        self._plants, self._diagnostics = PlantList(self, names), Diagnostics(self)

        chores = {self._watch_graph: 0.2, self._report: 1 / 15}
        self._intake = Intake(self, chores, partial(self._diagnostics.failure, "location"))
        shared = Transforms(self, self._intake), self._plants.plant_map, self._on_frame
        self._cameras = [
            CameraChannel(self, name, self._intake, self._diagnostics_for(name), *shared)
            for name in names
        ]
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
            self._current, self._cameras, self._plants, self._diagnostics, self.get_clock()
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
            self._plants.readiness.withdraw_all()
            self._plants.track_in("")

    def _diagnostics_for(self, camera: str) -> Diagnostics:
        return Diagnostics(self, camera) if camera else self._diagnostics

    def _current(self) -> tuple[Detector, DetectorSettings]:
        assert self._models.detector is not None
        return self._models.detector, self._settings.current

    def _on_frame(self, camera: CameraChannel, frame: SyncedFrame) -> None:
        if pipeline := self._pipeline:
            pipeline.accept(camera, frame)

    def _follow_activation(self) -> None:
        self._models.follow_activation(self._settings.current)

    def _watch_graph(self) -> None:
        active = self._pipeline is not None
        namesake = self._namesake() if active else None
        for camera in self._cameras:
            camera.inputs.poll(active)
            camera.conflict = namesake or camera.inputs.conflict()
            if camera.conflict:
                self._plants.readiness.withdraw(camera.name)
                camera.diagnostics.note(camera.conflict)

    def _namesake(self) -> Fault | None:
        topic = self._plants.readiness.publisher.topic_name
        if self.count_publishers(topic) < 2:
            return None
        text = (
            f"Another node publishes {topic} too, so plants are not listed. "
            "Stop it, or give each detector its own `name`."
        )
        return Fault("location", "second detector", text, serious=True)

    def _report(self) -> None:
        self._plants.readiness.publish()
        if not any(
            each.due for each in (self._diagnostics, *(c.diagnostics for c in self._cameras))
        ):
            return
        for fault in *([] if self._pipeline else [_INACTIVE]), *self._models.faults():
            self._diagnostics.note(fault)
        facts = self._facts()
        for camera in self._cameras:
            for fault in camera.inputs.faults() if self._pipeline else ():
                camera.diagnostics.note(fault)
            if camera.name:
                camera.diagnostics.publish(camera.facts())
            else:  # the only camera shares the node's statuses
                own = camera.facts()
                facts = own | facts | {"location": own["location"] | facts["location"]}
        self._diagnostics.publish(facts)

    def _facts(self) -> dict[Area, dict[str, Any]]:
        diagnostics = self._diagnostics
        return {
            "model": {
                **self._models.facts(),
                "output rate (Hz)": diagnostics.rate("answered"),
                "age p50 (ms)": diagnostics.milliseconds("answered"),
                "age p95 (ms)": diagnostics.milliseconds("answered", 95),
                "network (ms)": diagnostics.milliseconds("network"),
                "second look (ms)": diagnostics.milliseconds("second look"),
                "around the network (ms)": diagnostics.milliseconds("around the network"),
            },
            "location": self._plants.facts(),
        }
