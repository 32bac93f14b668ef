"""`rumex survey`, step by step."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np

from rumex_perception.batch import threads_for
from rumex_perception.console import progress_bar, track
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import new_folder, refuse_occupied
from rumex_perception.inference.backends import BackendName
from rumex_perception.lessons import lesson_from, taught
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.writer import open_mcap
from rumex_perception.recordings.drive import Rig, read_rigs
from rumex_perception.scratch import scratch_folder
from rumex_perception.site import Site
from rumex_perception.survey.coverage import covered_ground
from rumex_perception.survey.gnss.placing import PlacedDrive, place_drives
from rumex_perception.survey.merging import MERGE_RADIUS, merge
from rumex_perception.survey.outputs.page import write_page
from rumex_perception.survey.outputs.playback import Playback
from rumex_perception.survey.outputs.tables import write_tables
from rumex_perception.survey.pipeline import SurveyPipeline
from rumex_perception.survey.result import Survey
from rumex_perception.survey.review import Mark, marks_to_learn, read_marks
from rumex_perception.survey.review.teaching import apply_lesson, questions_about
from rumex_perception.survey.review.verdicts import apply_marks
from rumex_perception.survey.sampling import FrameSampler
from rumex_perception.survey.tally import report_cameras

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SurveyJob:
    bags: Sequence[Path]
    out: Path
    site: Site = field(default_factory=Site)
    model: Path | None = None
    reviews: Sequence[Path] = ()
    mcap: bool = False
    topics: Sequence[str] = ()
    camera_infos: Sequence[str] = ()
    gnss: str | None = None
    backend: BackendName = "auto"

    def run(self) -> Survey:
        refuse_occupied(self.out)
        marks, drift = read_marks(self.reviews), self.site.detector.odometry_drift
        with _warnings() as warnings:
            drives, local_map = place_drives(self._rigs(), drift)
            detector = self._detector()
            learner = _taught_by(marks, detector)
            with new_folder(self.out) as folder, scratch_folder(folder) as crops:
                sampler = FrameSampler(crops, _seed_of(detector, marks))
                pipeline = self._process(drives, detector, sampler, folder, crops)
                report_cameras(pipeline.tallies)
                plants = merge(pipeline.encounters, drift)
                reviewed = apply_marks(plants, marks, drives, local_map, crops)
                if learner:
                    reviewed = apply_lesson(reviewed, detector, learner)
                reviewed = reviewed.without_near_misses()
                covered = covered_ground(tally.coverage for tally in pipeline.tallies.values())
                questions = questions_about(reviewed, learner or detector)
                frames = sampler.chosen(covered)
                survey = Survey(
                    drives,
                    local_map,
                    reviewed,
                    covered,
                    questions,
                    frames,
                    has_learnt=bool(learner),
                )
                _warn_of_limits(survey)
                write_tables(folder, survey)
                write_page(folder, survey, warnings())
        return survey

    def _rigs(self) -> list[Rig]:
        recordings = Field.open(self.bags, self.topics).cameras_by_recording
        if not recordings:
            raise RumexError(
                "Photos and videos don't tell where they were taken from. Give a bag with TF, or "
                "use `rumex detect`."
            )
        return read_rigs(recordings, self.site, self.camera_infos, self.gnss)

    def _detector(self) -> Detector:
        settings = self.site.detector
        return Detector.open(
            self.model or settings.model_location,
            backend=self.backend,
            threshold=None if settings.threshold < 0 else settings.threshold,
            region=settings.region,
            threads=threads_for(),
        )

    def _process(
        self,
        drives: Sequence[PlacedDrive],
        detector: Detector,
        sampler: FrameSampler,
        folder: Path,
        crops: Path,
    ) -> SurveyPipeline:
        total = sum(drive.rig.frame_count for drive in drives)
        with ExitStack() as stack:
            playback = None
            if self.mcap:
                playback = Playback(stack.enter_context(open_mcap(folder / "review.mcap")), drives)
            progress = stack.enter_context(progress_bar("Surveying"))
            pipeline = SurveyPipeline(
                self.site.detector, detector, sampler, playback, lambda done: progress(done, total)
            )
            for number, drive in enumerate(drives):
                pipeline.add_drive(drive, crops / str(number))
        return pipeline


def _taught_by(marks: Sequence[Mark], detector: Detector) -> Detector | None:
    if not marks:
        return None
    if detector.second_look is None:
        logger.info(
            "This model takes no second look, so each mark changes only its own plant. "
            "`rumex learn` gives it one."
        )
        return None
    examples = (mark.example() for mark in track(marks_to_learn(marks), "Learning"))
    lesson = lesson_from(detector, examples)
    return taught(detector, lesson) if lesson else None


def _seed_of(detector: Detector, marks: Sequence[Mark]) -> int:
    """Another model or review gets other frames, since it may have learnt from the last ones."""
    inputs = str([*detector.model.info.lineage, *(round(mark.time, 3) for mark in marks)])
    return int(hashlib.sha256(inputs.encode()).hexdigest()[:16], 16)


def _warn_of_limits(survey: Survey) -> None:
    deviation = np.median(np.concatenate([drive.trajectory.deviation for drive in survey.drives]))
    if survey.local_map and deviation > MERGE_RADIUS / 2:
        logger.warning(
            "The track is known only to %.1f m, so a plant that was passed twice may be listed "
            "twice. Telling plants apart across passes takes RTK fixes.",
            deviation,
        )
    if unmatched := survey.reviewed.unmatched:
        logger.info("Marks of the review that match no plant of this survey: %d.", len(unmatched))


@contextmanager
def _warnings() -> Iterator[Callable[[], list[str]]]:
    """Yields a function that gives the warnings so far, so that the page can repeat them."""
    handler, package = BufferingHandler(capacity=10_000), logging.getLogger("rumex_perception")
    handler.setLevel(logging.WARNING)
    package.addHandler(handler)
    try:
        yield lambda: [record.getMessage() for record in handler.buffer]
    finally:
        package.removeHandler(handler)
