"""Chooses a job's frames and keeps the choice, since a long bag takes minutes to go through."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.console import progress_bar
from rumex_perception.detector import Detector
from rumex_perception.imaging.region import Region
from rumex_perception.imaging.statistics import SceneStatistics, measure
from rumex_perception.keyframes.selection import choose_frames
from rumex_perception.recordings import Field, Frame
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.labeller import spread_order
from rumex_training.jobs.workspace import Workspace


@dataclass(frozen=True)
class _StoredSelection:
    numbers: list[int]  # each frame's place among all the frames of the field
    leaves: list[int]
    scene: SceneStatistics


@dataclass(frozen=True)
class FrameSelection:
    frames: list[Frame]  # in recording order
    leaves: list[int]  # how many the detector saw in each frame
    scene: SceneStatistics  # of the whole drive, as the node will measure it
    region: Region

    @classmethod
    def of(
        cls, field: Field, region: Region, detector: Detector, count: int, work: Workspace
    ) -> "FrameSelection":
        """Frames without detections fill up `count`, since the detector may fail in this field."""

        def choose() -> _StoredSelection:
            measures: list[dict[str, float]] = []
            with progress_bar("Choosing frames") as progress:
                frames = choose_frames(
                    field,
                    count,
                    region=region,
                    detector=replace(detector, second_look=None),  # any leaves will do
                    fill=True,
                    progress=progress,
                    observe=lambda image: measures.append(measure(image)),
                )
            numbers, leaves = [f.index for f in frames], [f.leaves for f in frames]
            return _StoredSelection(numbers, leaves, SceneStatistics.of(measures))

        name = "frames-{}x{}".format(*detector.model.input_size)
        stored = work.remember(name, _StoredSelection, choose)
        wanted = set(stored.numbers)
        frames = [frame for number, frame in enumerate(field) if number in wanted]
        return cls(frames, stored.leaves, stored.scene, region)

    def plants_first(self) -> Iterator[RgbImage]:
        """The cropped frames, those with detections first, each kind spread over the drive."""
        return map(self._cropped, self._plants_first())

    def largest_size(self) -> Size:
        """The region's size in the camera that has the most pixels."""
        first_of_each = {frame.camera: frame for frame in reversed(self._plants_first())}
        return max((size_of(self._cropped(f)) for f in first_of_each.values()), key=math.prod)

    def read(self, most_pixels: float) -> FieldFrames:
        originals = [partial(self._cropped, frame) for frame in self.frames]
        return FieldFrames.read([_name(frame) for frame in self.frames], originals, most_pixels)

    def _plants_first(self) -> list[Frame]:
        rows = sorted(spread_order(len(self.frames)), key=lambda row: not self.leaves[row])
        return [self.frames[row] for row in rows]

    def _cropped(self, frame: Frame) -> RgbImage:
        image = frame.image()
        return self.region.within(image).cut(image)


def _name(frame: Frame) -> str:
    stamp = frame.stamp
    return frame.origin if stamp is None else f"{frame.origin} at {stamp / 1e9:.3f} s"
