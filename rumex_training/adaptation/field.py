"""The field frames of one run, cropped to the region and downscaled to what the run needs."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rumex_perception.arrays import RgbImage, size_of
from rumex_perception.errors import RumexError
from rumex_perception.imaging.resampling import rescale
from rumex_training.labels.labels import Labels

_SEGMENTS = 10
_HELD_OUT_SEGMENTS = (2, 7)
_MIN_FRAMES = 4
_MIN_FRAMES_FOR_GAPS = 60
_MIN_GRASS_FRAMES = 8  # frames without a plant that training keeps


@dataclass(frozen=True)
class FieldFrames:
    names: list[str]
    images: list[RgbImage]  # in recording order
    pseudo_labels: list[Labels] = field(default_factory=list)  # one per frame, or empty
    # Each reads its frame at the camera's resolution. Empty if `images` are the best at hand.
    originals: Sequence[Callable[[], RgbImage]] = ()

    @classmethod
    def of(cls, named: Iterable[tuple[str, RgbImage]], most_pixels: float) -> "FieldFrames":
        names, images = [], []
        for name, image in named:
            names.append(name)
            images.append(
                rescale(image, min(math.sqrt(most_pixels / math.prod(size_of(image))), 1))
            )
        return cls(names, images)

    @classmethod
    def read(
        cls, names: list[str], originals: Sequence[Callable[[], RgbImage]], most_pixels: float
    ) -> "FieldFrames":
        frames = cls.of(zip(names, (read() for read in originals), strict=True), most_pixels)
        return cls(names, frames.images, originals=originals)

    def full_size(self, row: int) -> RgbImage:
        return self.originals[row]() if self.originals else self.images[row]

    def __len__(self) -> int:
        return len(self.names)

    def held_out(self) -> tuple[list[int], list[int]]:
        """Splits the frames into training and held-out indices.

        Whole segments of the recording are held out, since neighbouring frames show the same
        plants. With enough frames, those next to a held-out segment are not trained on either.
        """
        count = len(self)
        if count < _MIN_FRAMES:
            raise RumexError(
                f"Only {count} usable, differing frames were found, and adapting needs "
                f"{_MIN_FRAMES}. Record while the robot drives over docks."
            )
        segment = (np.arange(count) + 0.5) * _SEGMENTS // count
        held = np.isin(segment, _HELD_OUT_SEGMENTS)
        held[count // 2] |= not held.any()
        held_or_adjacent = np.convolve(held, [1, 1, 1], "same") > 0
        excluded = held_or_adjacent if count >= _MIN_FRAMES_FOR_GAPS else held
        return np.flatnonzero(~excluded).tolist(), np.flatnonzero(held).tolist()

    def rows(
        self, rows: Iterable[int], labels: Mapping[int, Labels] | None = None
    ) -> "FieldFrames":
        """Selects frames by index. With `labels`, only indices that it contains are kept."""
        kept = [row for row in rows if labels is None or row in labels]
        return FieldFrames(
            [self.names[row] for row in kept],
            [self.images[row] for row in kept],
            [labels[row] for row in kept] if labels else [],
            [self.originals[row] for row in kept] if self.originals else (),
        )

    def mostly_plants(self) -> "FieldFrames":
        """Keeps the frames whose pseudo-labels show a plant, and some that show only grass.

        Without any grass frames, a model would learn to expect a dock in every frame.
        """
        has_plant = [bool(len(each.counted) or each.other_weeds) for each in self.pseudo_labels]
        plants, grass = np.flatnonzero(has_plant), np.flatnonzero(np.logical_not(has_plant))
        count = min(max(len(plants) // 3, _MIN_GRASS_FRAMES), len(grass))
        spread = grass[np.linspace(0, len(grass) - 1, count).astype(int)]
        return self.rows(sorted([*plants, *spread]), dict(enumerate(self.pseudo_labels)))
