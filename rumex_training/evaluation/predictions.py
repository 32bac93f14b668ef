"""Reads a file of predictions, and limits labels to the region that the detector looked at."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rumex_perception.arrays import Bools, Floats
from rumex_perception.errors import RumexError
from rumex_perception.formats.jsonl import FrameResult, read_results
from rumex_perception.imaging.region import Window
from rumex_training.data.name_index import NameIndex
from rumex_training.labels.labels import Labels


def within(labels: Labels, window: Window | None) -> Labels:
    """Leaves centred outside the window become difficult, and such docks are left out."""
    if window is None:
        return labels

    def outside(points: Floats) -> Bools:
        offsets = points - (window.left, window.top)
        return np.asarray(((offsets < 0) | (offsets > (window.width, window.height))).any(axis=-1))

    return replace(
        labels,
        difficult=labels.difficult | outside(labels.leaves.center),
        docks=tuple(box for box in labels.docks if not outside(box.mean(axis=0))),
    )


def read_predictions(file: Path, images: Sequence[Path]) -> list[FrameResult]:
    """For each image, the line whose `source` best matches the end of the image's path."""
    results = list(read_results(file))
    by_source = {Path(result.source): result for result in results}
    index = NameIndex(Path(result.source) for result in results)
    sources = []
    for image in images:
        matches = index.best_matches(str(image))
        if len(matches) != 1:
            raise RumexError(
                f"{file} has {len(matches) or 'no'} lines for {image}. Give each image one, with "
                "an empty list of leaves if none was found, or choose the images with --split."
            )
        sources.append(matches[0])
    for source, count in Counter(sources).items():
        if count > 1:
            raise RumexError(
                f"The source '{source}' in {file} fits {count} labelled images. "
                "Give each image a line whose source includes its folder."
            )
    return [by_source[source] for source in sources]
