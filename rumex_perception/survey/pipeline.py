"""Takes every frame of a drive through the node's own Detector, Localizers and PlantMap."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from rumex_perception.detector import Detector
from rumex_perception.familiarity import FieldWatch
from rumex_perception.localization import Fault, Localization, Localizer
from rumex_perception.localization.looks import due_looks, take_looks
from rumex_perception.mapping import PlantMap
from rumex_perception.parallel import ordered_map
from rumex_perception.plants import FrameDetections
from rumex_perception.recordings.drive import (
    DriveFrame,
    RecordedFrame,
    Rig,
    RigCamera,
    recorded_frames,
)
from rumex_perception.site.settings import DetectorSettings
from rumex_perception.survey.alignment import align
from rumex_perception.survey.encounters import Encounter, EncounterLog
from rumex_perception.survey.gnss.placing import PlacedDrive
from rumex_perception.survey.outputs.playback import Playback
from rumex_perception.survey.sampling import FrameSampler
from rumex_perception.survey.tally import CameraTally

_Outcome = tuple[RigCamera, tuple[DriveFrame, FrameDetections] | Fault]


class SurveyPipeline:
    """Gathers the encounters of all drives, a sample of their frames, and each camera's tally."""

    def __init__(
        self,
        settings: DetectorSettings,
        detector: Detector,
        sampler: FrameSampler,
        playback: Playback | None,
        on_progress: Callable[[int], None],
    ) -> None:
        self._settings, self._detector = settings.with_threshold(detector.threshold), detector
        self._sampler, self._playback, self._on_progress = sampler, playback, on_progress
        self._frames_done = 0
        self.encounters: list[Encounter] = []
        self.tallies: dict[str, CameraTally] = defaultdict(  # by the camera's name
            lambda: CameraTally(FieldWatch(detector), settings.drift_limit)
        )

    def add_drive(self, drive: PlacedDrive, crops: Path) -> None:
        """The plants' pictures are written under `crops`."""
        crops.mkdir()
        plant_map, log = PlantMap(), EncounterLog(drive, crops)
        plant_map.awaits_looks = self._detector.second_look is not None
        plant_map.subscribe(log.on_event)
        localizers = {camera: Localizer(self._settings, plant_map) for camera in drive.rig.cameras}
        for camera, outcome in self._detected_frames(drive.rig):
            self._frames_done += 1
            self._on_progress(self._frames_done)
            if isinstance(outcome, Fault):
                self.tallies[camera.name].add_unusable(outcome)
                continue
            frame, detections = outcome
            result = localizers[camera].update(detections.rosettes, frame.geometry, frame.picture)
            self._take_looks(plant_map, log, frame, detections, result)
            log.add_frame(frame, detections, result.associations)
            self.tallies[camera.name].add(drive, frame, detections, result)
            if result.footprint is not None:
                self._sampler.offer(drive, frame)
            if self._playback:
                self._playback.write_frame(drive, frame, detections, result)
        plant_map.reset()
        shift = align(log.encounters, self.encounters, self._settings.odometry_drift)
        self._sampler.move(drive, shift)
        for camera in drive.rig.cameras:
            self.tallies[camera.name].coverage.end_drive(shift)
        self.encounters += log.encounters

    def _take_looks(
        self,
        plant_map: PlantMap,
        log: EncounterLog,
        frame: DriveFrame,
        found: FrameDetections,
        result: Localization,
    ) -> None:
        if (second_look := self._detector.second_look) is None:
            return
        due = due_looks(plant_map, result.associations, found.rosettes, frame.geometry.window)
        log.add_looks(due, take_looks(second_look, plant_map, due, lambda: frame.image))

    def _detected_frames(self, rig: Rig) -> Iterator[_Outcome]:
        """In the order recorded. On a CPU, several frames are decoded and detected at once."""
        workers = None if self._detector.backend.name == "cpu" else 1
        return ordered_map(self._detect, recorded_frames(rig), workers)

    def _detect(self, recorded: RecordedFrame) -> _Outcome:
        detector = self._detector
        frame = recorded.decode(detector.reduction, detector.region)
        if isinstance(frame, Fault):
            return recorded.camera, frame
        return recorded.camera, (frame, detector.first_look(frame.picture))
