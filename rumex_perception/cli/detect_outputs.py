"""Writes the outputs of `rumex detect`. They get their final names only after the last frame."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from rumex_perception.arrays import RgbImage
from rumex_perception.batch import ProcessedFrame
from rumex_perception.cli.mosaic import Mosaic
from rumex_perception.detector import Detector
from rumex_perception.drawing import draw_leaves, draw_plants, shade_outside
from rumex_perception.errors import RumexError
from rumex_perception.files import naming_full_disk, new_file, new_folder
from rumex_perception.formats.cvat import CvatImage, cvat_writer
from rumex_perception.formats.jsonl import FrameResult, result_line
from rumex_perception.imaging.provenance import write_copy, write_drawing
from rumex_perception.recordings import Field
from rumex_perception.recordings.frames import FileNames
from rumex_perception.recordings.video.containers import is_video_name
from rumex_perception.recordings.video.writer import video_writer

_PHOTOS_A_SECOND = 2.0
_FASTEST_RATE = 240.0

Writer = Callable[[ProcessedFrame], object]


@dataclass
class Destinations:
    json: Path | None
    cvat: Path | None
    draw: Path | None
    overwrite: bool
    written: list[Path] = field(default_factory=list)

    @property
    def named(self) -> list[Path]:
        return [path for path in (self.json, self.cvat, self.draw) if path]

    def __post_init__(self) -> None:
        if len({path.resolve() for path in self.named}) < len(self.named):
            raise RumexError("One output has the name of another output. Give each its own.")

    def open(self, stack: ExitStack, detector: Detector, frames: Field) -> list[Writer]:
        writers = []
        if not self.named:
            writers.append(
                _reporting_full_disk("standard output", _json_writer(sys.stdout, detector))
            )
        if self.draw and is_video_name(self.draw):
            writers.append(stack.enter_context(_video_writer(self.draw, frames, self.overwrite)))
            self.written.append(self.draw)
        elif self.draw:  # opened first, since the other outputs may go into this folder
            writers.append(
                _reporting_full_disk(self.draw, _drawing_writer(self._folder(stack, self.draw)))
            )
        if self.json:
            draft = stack.enter_context(new_file(self.json, self.overwrite))
            file = stack.enter_context(draft.open("w", encoding="utf-8"))
            writers.append(_reporting_full_disk(self.json, _json_writer(file, detector)))
            self.written.append(self.json)
        if self.cvat:
            add = stack.enter_context(cvat_writer(self.cvat, overwrite=self.overwrite))
            self.written.append(self.cvat)
            beside = self.cvat.with_name(f"{self.cvat.stem}_images")
            folder = self._folder(stack, beside) if frames.recordings else None
            writers.append(_reporting_full_disk(self.cvat, _label_writer(add, folder)))
        return writers

    def _folder(self, stack: ExitStack, path: Path) -> Path:
        self.written.append(path)
        return stack.enter_context(new_folder(path, self.overwrite))


def _reporting_full_disk(place: Path | str, writer: Writer) -> Writer:
    return naming_full_disk(place)(writer)


def _json_writer(file: TextIO, detector: Detector) -> Writer:
    def write(found: ProcessedFrame) -> None:
        reported, threshold = found.reported, detector.threshold
        faint = found.all_leaves[found.all_leaves.score <= threshold]
        result = FrameResult(
            found.frame.origin, found.stamp, reported.leaves, threshold, faint, found.window
        )
        file.write(result_line(result, reported.plants) + "\n")

    return write


def _drawing_writer(folder: Path) -> Writer:
    name_of = FileNames(".jpg")
    return lambda found: write_drawing(folder / name_of(found.frame), _drawn(found))


@contextmanager
def _video_writer(path: Path, frames: Field, overwrite: bool) -> Iterator[Writer]:
    """The cameras of one bag are shown side by side."""
    topics = {bags[0].source: [bag.topic for bag in bags] for bags in frames.cameras_by_recording}
    with video_writer(path, _frame_rate(frames), overwrite) as add:
        source, mosaic = "", None

        def write(found: ProcessedFrame) -> None:
            nonlocal source, mosaic
            if found.frame.source != source:
                if mosaic:
                    mosaic.flush()
                source = found.frame.source
                mosaic = Mosaic(topics[source], add) if found.frame.camera else None
            if mosaic:
                mosaic.add(found.frame.camera, _drawn(found))
            else:
                add(_drawn(found))

        yield write
        if mosaic:
            mosaic.flush()


def _drawn(found: ProcessedFrame) -> RgbImage:
    image = shade_outside(found.image, found.window) if found.window else found.image
    return draw_plants(draw_leaves(image, found.reported.leaves), found.reported.plants)


def _frame_rate(frames: Field) -> float:
    """The recordings' mean rate. In a bag, the camera with the most frames counts."""
    by_count = sorted(frames.recordings, key=lambda part: part.frame_count)
    recordings = {part.source: part for part in by_count}.values()
    seconds = sum(recording.seconds for recording in recordings)
    intervals = sum(recording.frame_count - 1 for recording in recordings)
    return min(max(intervals / seconds, 1), _FASTEST_RATE) if seconds else _PHOTOS_A_SECOND


def _label_writer(add: Callable[[CvatImage], object], frame_folder: Path | None) -> Writer:
    """CVAT labels refer to picture files, so the frames of a bag or a video are saved as JPEG."""
    name_of = FileNames(".jpg")

    def write(found: ProcessedFrame) -> None:
        name, size = found.frame.source, found.picture.size
        if frame_folder:
            name = name_of(found.frame)
            write_copy(frame_folder / name, found.image, found.frame.source)
        plants = found.reported.plants
        roots = [p.root for p in plants if (p.root >= 0).all() and (p.root <= size).all()]
        add(CvatImage(name, size, found.reported.leaves, roots=roots))

    return write
