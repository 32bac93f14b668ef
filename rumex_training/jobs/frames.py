"""Choosing a run's frames from its recordings, once: a long bag takes minutes to look through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rumex_perception.arrays import RgbImage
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
class Choice:
    numbers: list[int]  # of the frames, counted through all the inputs
    leaves: list[int]  # how many the detector saw in each
    scene: SceneStatistics  # of the whole drive, as the node will measure it


@dataclass(frozen=True)
class Recording:
    paths: Sequence[Path]
    topics: Sequence[str]
    region: Region
    work: Workspace

    def choose(self, detector: Detector, count: int) -> Choice:
        """Grass fills up what is left of `count`, since the detector may be blind here."""

        def look_through() -> Choice:
            measures: list[dict[str, float]] = []
            with progress_bar("Choosing frames") as progress:
                frames = choose_frames(
                    self._field,
                    count,
                    region=self.region,
                    detector=detector,
                    fill=True,
                    progress=progress,
                    observe=lambda image: measures.append(measure(image)),
                )
            numbers, leaves = [f.index for f in frames], [f.leaves for f in frames]
            return Choice(numbers, leaves, SceneStatistics.of(measures))

        name = "frames-{}x{}".format(*detector.model.input_size)
        return self.work.remember(name, Choice, look_through)

    def likeliest_first(self, choice: Choice) -> Iterator[RgbImage]:
        """Frames in which the detector saw leaves come first, from all along the drive."""
        frames = self._frames(choice)
        for row in sorted(spread_order(len(frames)), key=lambda row: not choice.leaves[row]):
            yield self._cut(frames[row])

    def read(self, choice: Choice, most_pixels: float) -> FieldFrames:
        named = ((_name(frame), self._cut(frame)) for frame in self._frames(choice))
        return FieldFrames.of(named, most_pixels)

    def _frames(self, choice: Choice) -> list[Frame]:
        wanted = set(choice.numbers)
        return [frame for number, frame in enumerate(self._field) if number in wanted]

    @cached_property
    def _field(self) -> Field:
        return Field.open(self.paths, self.topics)

    def _cut(self, frame: Frame) -> RgbImage:
        image = frame.image()
        return self.region.within(image).cut(image)


def _name(frame: Frame) -> str:
    stamp = frame.stamp
    return frame.origin if stamp is None else f"{frame.origin} at {stamp / 1e9:.3f} s"
