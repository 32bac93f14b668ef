"""The labelled images that a run learns from."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rumex_perception.files import new_folder
from rumex_perception.folders import cache_folder
from rumex_perception.leaves import Leaves
from rumex_training import synthesis
from rumex_training.data.datasets import read_source
from rumex_training.data.download import fetched_source
from rumex_training.data.examples import SortedPicture, sorted_pictures
from rumex_training.labels.labels import LabelledImage, Labels
from rumex_training.synthesis.dataset import write_scenes

logger = logging.getLogger(__name__)

_MAX_CHECK_IMAGES = 40
_SCENE_SEED = 1000  # unlike any seed that a user is likely to give `rumex synthesize`


@dataclass(frozen=True)
class Sources:
    paths: tuple[Path, ...]
    description: str
    train: list[list[LabelledImage]]  # one list per source
    validation: list[LabelledImage]
    dock: list[LabelledImage]  # the --dock pictures; these and `not_dock` are also in `train`
    not_dock: list[LabelledImage]

    @classmethod
    def open(
        cls,
        paths: Sequence[Path],
        scenes: int,
        dock: Sequence[Path] = (),
        not_dock: Sequence[Path] = (),
    ) -> "Sources":
        """Opens `paths` or else the default source. `dock` and `not_dock` hold bare pictures."""
        sources = cls.with_pictures(paths, scenes, sorted_pictures(dock, not_dock))
        return replace(sources, paths=(*sources.paths, *dock, *not_dock))

    @classmethod
    def with_pictures(
        cls, paths: Sequence[Path], scenes: int, pictures: Sequence[SortedPicture]
    ) -> "Sources":
        names = [path.resolve().name for path in paths]
        if not paths:
            paths = [default_source(scenes)]
            names = ["RumexLeaves' iNaturalist photos" if fetched_source() else "generated scenes"]
        parts = [read_source(path) for path in paths]
        examples = {
            kind: [picture.labelled for picture in pictures if picture.is_dock is is_dock]
            for kind, is_dock in (("dock", True), ("not-dock", False))
        }
        names += [f"{len(each)} {kind} pictures" for kind, each in examples.items() if each]
        train = [part.train for part in parts] + [each for each in examples.values() if each]
        logger.info("Source: %s (%d images).", ", ".join(names), sum(map(len, train)))
        validation = [image for part in parts for image in part.validation]
        return cls(tuple(paths), ", ".join(names), train, validation, *examples.values())

    def with_check_set(self) -> tuple["Sources", list[LabelledImage]]:
        """Returns the sources to train on, and images on which to check for forgetting.

        Those are the validation images, or else 5% held out of each source. A source of under 20
        images holds none out, and if all are that small, the largest gives one image.
        """
        if checked := [image for image in self.validation if len(image.labels.counted)]:
            return self, checked[:_MAX_CHECK_IMAGES]
        examples = [image.read for image in (*self.dock, *self.not_dock)]
        own = [source for source in self.train if source[0].read not in examples]
        held = [
            image for source in own for image in source[: min(len(source) // 20, _MAX_CHECK_IMAGES)]
        ]
        if not held and len(largest := max(own, key=len, default=[])) > 1:
            held = largest[:1]
        kept_back = set(map(id, held))
        train = [[image for image in each if id(image) not in kept_back] for each in self.train]
        return replace(self, train=train), held

    def with_plain_negatives(self) -> "Sources":
        """Also trains on `not_dock` as background, for weeds too small to tell by species.

        This is safe only together with a field's own docks. Alone, it makes a network miss small
        docks too.
        """
        nothing = Labels.of(Leaves.empty())
        plain = [replace(image, labels=nothing) for image in self.not_dock]
        return replace(self, train=[*self.train[:-1], self.not_dock + plain]) if plain else self


def default_source(scenes: int) -> Path:
    """The iNaturalist folder if it has been fetched, else a folder of generated scenes."""
    return fetched_source() or _generated(scenes)


def _generated(count: int) -> Path:
    code = b"".join(path.read_bytes() for path in sorted(Path(synthesis.__path__[0]).glob("*.py")))
    folder = cache_folder() / "scenes" / f"{hashlib.sha256(code).hexdigest()[:12]}-{count}"
    if not folder.exists():
        logger.info("Drawing %d scenes, once; they are kept in %s.", count, folder)
        with new_folder(folder) as draft:
            write_scenes(draft, count, _SCENE_SEED)
    return folder
