"""What came of each camera's frames: the ground that they covered, their faults and scene."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping

from rumex_perception.errors import RumexError
from rumex_perception.familiarity import FieldWatch
from rumex_perception.localization import Fault, Localization
from rumex_perception.plants import FrameDetections
from rumex_perception.poses import transform_points
from rumex_perception.recordings.drive import DriveFrame
from rumex_perception.survey.coverage import Coverage
from rumex_perception.survey.gnss.placing import PlacedDrive

logger = logging.getLogger(__name__)

_LEAST_OVERLAP = 0.5
_TOLERATED_FRAMES = 3  # a minor fault in so few frames, as at the ends of any bag, is not reported


class CameraTally:
    def __init__(self, watch: FieldWatch, drift_limit: float) -> None:
        self._watch, self._drift_limit = watch, drift_limit
        self.coverage = Coverage()
        self._frames = self._measured_frames = 0
        self._faults: dict[str, Fault] = {}
        self._fault_counts: Counter[str] = Counter()

    def add(
        self, drive: PlacedDrive, frame: DriveFrame, found: FrameDetections, result: Localization
    ) -> None:
        self._count_frame(*result.faults, frame.depth_fault)
        if result.footprint is not None:
            self._measured_frames += 1
            self._watch.sample(frame.picture, found.leaves)
            map_from_odom = drive.map_from_odom(frame.geometry.stamp, frame.odom_from_base)
            self.coverage.add(transform_points(map_from_odom, result.footprint)[:, :2])
        elif result.tracks is None:
            self.coverage.interrupt()

    def add_unusable(self, fault: Fault) -> None:
        self._count_frame(fault)

    @property
    def saw_ground(self) -> bool:
        return self._measured_frames >= 2

    def problems(self) -> list[str]:
        """A sentence for each thing that the user should know, the commonest fault first."""
        sentences = [
            f"In {count} of {self._frames} frames: {self._faults[name].text}"
            for name, count in self._fault_counts.most_common()
            if count > _TOLERATED_FRAMES or self._faults[name].serious or not self.saw_ground
        ]
        if self.coverage.overlap < _LEAST_OVERLAP:
            sentences.append(
                f"Frames overlap by only {self.coverage.overlap:.0%}, and a plant must be seen "
                "twice, so there are gaps in the ground covered. Record at a higher rate, or drive "
                "more slowly."
            )
        if unfamiliar := self._watch.warning(self._drift_limit):
            sentences.append(unfamiliar)
        return sentences

    def _count_frame(self, *faults: Fault | None) -> None:
        self._frames += 1
        for fault in filter(None, faults):
            self._faults.setdefault(fault.name, fault)
            self._fault_counts[fault.name] += 1


def report_cameras(tallies: Mapping[str, CameraTally]) -> None:
    """Warns of each camera's problems. If no camera saw the ground, that is an error, since
    "no docks" would be a wrong answer."""
    problems = [
        f"{name}: {problem}" if len(tallies) > 1 else problem
        for name, tally in tallies.items()
        for problem in tally.problems()
    ]
    blind = [name for name, tally in tallies.items() if not tally.saw_ground]
    if len(blind) == len(tallies):
        raise RumexError("\n".join(["No ground could be surveyed.", *problems]))
    for name in blind:
        logger.warning("Left out: %s surveyed no ground, so the map lacks its strip.", name)
    for problem in problems:
        logger.warning("%s", problem)
