"""`rumex survey`, step by step."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np

from rumex_perception.batch import threads_for
from rumex_perception.console import progress_bar
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import new_folder, refuse_occupied
from rumex_perception.inference.backends import BackendName
from rumex_perception.localization import Fault, Localizer
from rumex_perception.recordings import Field
from rumex_perception.recordings.bag.mcap_writer import McapWriter, open_mcap
from rumex_perception.scratch import scratch_folder
from rumex_perception.site import Site
from rumex_perception.survey import playback
from rumex_perception.survey.coverage import Coverage
from rumex_perception.survey.encounters import Encounter, EncounterLog
from rumex_perception.survey.frames import surveyed_frames
from rumex_perception.survey.merging import FARTHEST_DOUBLE, merge
from rumex_perception.survey.page import write_page
from rumex_perception.survey.placing import Drive, place
from rumex_perception.survey.result import Survey
from rumex_perception.survey.review import read_marks
from rumex_perception.survey.rig import Rig, Unusable
from rumex_perception.survey.runs import read_runs
from rumex_perception.survey.tables import write_tables
from rumex_perception.survey.trajectory import from_robot
from rumex_perception.survey.verdicts import apply_marks

logger = logging.getLogger(__name__)

_LEAST_OVERLAP = 0.5
_ODD_FRAMES = 3  # with a passing fault, as at the ends of any bag, need no word


@dataclass(frozen=True)
class SurveyJob:
    bags: Sequence[Path]
    out: Path
    site: Site = field(default_factory=Site)
    model: Path | None = None
    reviews: Sequence[Path] = ()
    mcap: bool = False
    topics: Sequence[str] = ()
    camera_info: str | None = None
    gnss: str | None = None
    backend: BackendName = "auto"

    def run(self) -> Survey:
        refuse_occupied(self.out)
        marks, drift = read_marks(self.reviews), self.site.detector.odometry_drift
        with _warnings() as warnings:
            drives, local_map = place(self._rigs(), drift)
            detector = self._detector()
            with new_folder(self.out) as folder, scratch_folder(folder) as crops:
                encounters, coverage = self._drive(drives, detector, folder, crops)
                reviewed = apply_marks(merge(encounters, drift), marks, drives, local_map, crops)
                survey = Survey(drives, local_map, reviewed, coverage.ground())
                _warn_of_limits(survey, coverage)
                write_tables(folder, survey)
                write_page(folder, survey, warnings())
        return survey

    def _rigs(self) -> list[Rig]:
        """One bag that can't be surveyed does not stop the others."""
        bags = Field.open(self.bags, self.topics).bags
        if not bags:
            raise RumexError(
                "Photos and videos don't tell where they were taken from. Give a bag with TF, or "
                "use `rumex detect`."
            )
        rigs, refusals = [], []
        for run in read_runs(bags):
            try:
                rigs.append(Rig.of(run, self.site, self.camera_info, self.gnss))
            except Unusable as error:
                refusals.append(str(error))
        if not rigs:
            raise RumexError("\n".join(refusals))
        for refusal in refusals:
            logger.warning("Left out: %s", refusal)
        return rigs

    def _detector(self) -> Detector:
        settings = self.site.detector
        return Detector.open(
            self.model or settings.model_location,
            backend=self.backend,
            threshold=None if settings.threshold < 0 else settings.threshold,
            region=settings.region,
            threads=threads_for(),
        )

    def _drive(
        self, drives: Sequence[Drive], detector: Detector, folder: Path, crops: Path
    ) -> tuple[list[Encounter], Coverage]:
        total = sum(drive.rig.run.frame_count for drive in drives)
        with ExitStack() as stack:
            bag = stack.enter_context(open_mcap(folder / "review.mcap")) if self.mcap else None
            progress = stack.enter_context(progress_bar("Surveying"))
            walk = _Walk(self.site, detector, bag, lambda done: progress(done, total))
            for number, drive in enumerate(drives):
                (crops / str(number)).mkdir()
                walk.follow(drive, crops / str(number))
        walk.report()
        return walk.encounters, walk.coverage


class _Walk:
    """Takes every frame through the node's own Localizer, and gathers what comes of it."""

    def __init__(
        self,
        site: Site,
        detector: Detector,
        bag: McapWriter | None,
        progress: Callable[[int], None],
    ) -> None:
        self._site, self._detector, self._bag, self._progress = site, detector, bag, progress
        self.encounters: list[Encounter] = []
        self.coverage = Coverage()
        self._frames = self._looks = 0
        self._faults: dict[str, Fault] = {}
        self._counts: Counter[str] = Counter()

    def follow(self, drive: Drive, crops: Path) -> None:
        localizer = Localizer(self._site.detector)
        log = EncounterLog(drive, localizer, crops)
        self.coverage.add(None)
        for frame in surveyed_frames(drive.rig, self._detector):
            self._frames += 1
            self._progress(self._frames)
            if isinstance(frame, Fault):
                self._note(frame)
                continue
            geometry = frame.geometry
            result = localizer.update(frame.detections.plants, geometry, frame.picture)
            log.update(frame, result)
            self._note(*result.faults, frame.depth_fault)
            if result.footprint is not None:
                self._looks += 1
                corners = from_robot(geometry.fixed_from_base, result.footprint)
                self.coverage.add(drive.trajectory.place(geometry.stamp, corners))
            elif result.tracks is None:
                self.coverage.add(None)
            if self._bag:
                playback.write_frame(self._bag, drive, frame, result)
        self.encounters += log.finish()

    def report(self) -> None:
        """A survey that saw nothing is an error, since "no docks" would be a wrong answer."""
        causes = [
            f"In {count} of {self._frames} frames: {self._faults[name].text}"
            for name, count in self._counts.most_common()
            if count > _ODD_FRAMES or self._faults[name].serious or self._looks < 2
        ]
        if self._looks < 2:
            raise RumexError("\n".join(["No ground could be surveyed.", *causes]))
        for cause in causes:
            logger.warning("%s", cause)

    def _note(self, *faults: Fault | None) -> None:
        for fault in filter(None, faults):
            self._faults.setdefault(fault.name, fault)
            self._counts[fault.name] += 1


def _warn_of_limits(survey: Survey, coverage: Coverage) -> None:
    if coverage.overlap < _LEAST_OVERLAP:
        logger.warning(
            "Frames overlap by only %.0f%%, and a plant must be seen twice, so there are gaps in "
            "the ground covered. Record at a higher rate, or drive more slowly.",
            100 * coverage.overlap,
        )
    deviation = np.median(np.concatenate([drive.trajectory.deviation for drive in survey.drives]))
    if survey.local_map and deviation > FARTHEST_DOUBLE / 2:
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
