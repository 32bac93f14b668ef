"""The steps before training: choose the scale, label the sources and the field, build the gate.

Each slow step stores its result in the workspace, so a resumed run continues with the same result.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rumex_perception.arrays import RgbImage, Size, size_of
from rumex_perception.errors import RumexError
from rumex_perception.inference.model import STARTER, ModelInfo
from rumex_perception.species.second_look import SecondLook
from rumex_training.adaptation import plant_boxes
from rumex_training.adaptation.consensus import Consensus
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.gate import Gate
from rumex_training.adaptation.labeller import Allowance, Labeller
from rumex_training.adaptation.look_alikes import species_log_odds, without_look_alikes
from rumex_training.adaptation.names import Method
from rumex_training.adaptation.pseudo_labels import Thresholds
from rumex_training.adaptation.scale import input_size_for, median_leaf_length
from rumex_training.data.examples import SortedPicture
from rumex_training.data.sources import Sources
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace
from rumex_training.labels.labels import Labels
from rumex_training.network import LeafNetwork, hub
from rumex_training.network.fast.network import FastNetwork
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.recipe import Recipe
from rumex_training.training.hardware import Hardware
from rumex_training.training.schedule import Budget

logger = logging.getLogger(__name__)

_PASSES_A_STEP = 0.5  # the teacher's forward passes for each training step, if steps limit the run
_PLANT_BOX_SHARE = 0.3  # the share of the labelling budget for sources that have only plant boxes
_SIZE_STEP = 1.25  # frames whose sides differ by less than about this factor share one scale


@dataclass(frozen=True)
class FieldScale:
    input_size: Size
    median_leaf: float | None  # its length, divided by the square root of the frame's area


@dataclass(frozen=True)
class LabelledField:
    training: FieldFrames  # with pseudo-labels only if the method learns from them
    held_out: FieldFrames  # always with pseudo-labels


def open_labeller(start: LeafNetwork, head: Path | None, hardware: Hardware) -> Labeller:
    """The foundation teacher if its backbone has been downloaded, else the model itself."""
    start = hardware.place(start)
    if not head and not hub.is_downloaded(FoundationNetwork.backbone_name):
        return Labeller(start)
    second_opinion = isinstance(start, FastNetwork) or hardware.accelerator != "cpu"
    return Labeller(
        hardware.place(FoundationNetwork.read(head or STARTER)), start if second_opinion else None
    )


@dataclass(frozen=True)
class Preparation:
    labeller: Labeller
    recipe: Recipe
    budget: Budget
    work: Workspace
    second_look: SecondLook | None = None  # it finds the look-alikes among the teacher's plants

    def choose_scale(self, images: Iterable[RgbImage], frame: Size, info: ModelInfo) -> FieldScale:
        """Chooses the input size for frames of the size `frame`, from the leaves in `images`.

        Only the first few images are read, so those that show plants should come first.
        """

        def search() -> FieldScale:
            leaf = median_leaf_length(self.labeller, images, self.recipe.most_pixels)
            return FieldScale(input_size_for(frame, leaf, info, self.recipe), leaf)

        scale = self.work.remember("scale", FieldScale, search)
        logger.info("The model's input will be %dx%d.", *scale.input_size)
        return scale

    def most_pixels(self, scale: FieldScale, info: ModelInfo) -> float:
        """The most pixels of a frame that training, the teacher or the old model can use."""
        zoomed = math.prod(scale.input_size) * max(*self.recipe.augmentation.zoom, 1) ** 2
        return max(zoomed, math.prod(info.input_size))

    def recipe_at(self, scale: FieldScale) -> Recipe:
        return self.recipe.changed({"input_size": scale.input_size})

    def label_sources(self, sources: Sources) -> Sources:
        """Has the teacher find the leaves in pictures that have only boxes around whole docks."""
        boxed = sum(any(map(plant_boxes.lacks_leaves, source)) for source in sources.train)
        allowance = self._allowance(_PLANT_BOX_SHARE / max(boxed, 1))
        train = []
        for number, source in enumerate(sources.train):
            found = self._remember_leaves(
                f"source-{number}",
                partial(plant_boxes.find_in_boxes, source, self.labeller, self.recipe, allowance),
            )
            train.append(plant_boxes.with_leaves(source, found, self.recipe))
        if not any(train):
            raise RumexError("No leaf was found in any dock's box. Add a --source with leaves.")
        return replace(sources, train=[source for source in train if source])

    def label_field(self, split: FrameSplit, method: Method, scale: FieldScale) -> LabelledField:
        """Has the teacher label the held-out frames, and the others if the method needs it."""
        frames = split.frames
        if method.needs_pseudo_labels:
            rows = sorted({*split.training, *split.held_out})
            labels = self._pseudo_labels(frames, rows, scale)
            training = frames.rows(split.training, labels).mostly_plants()
        else:
            labels = self._pseudo_labels(frames, split.held_out, scale)
            training = frames.rows(split.training)
        held_out = frames.rows(split.held_out, labels)
        if not training or not held_out:
            raise RumexError("The teacher had no time to label the frames. Give more --minutes.")
        return LabelledField(training, held_out)

    def build_gate(
        self, sources: Sources, held_out: FieldFrames, marks: Sequence[SortedPicture] = ()
    ) -> tuple[Gate, Sources]:
        """Returns the gate, and the sources to train on, which lack the gate's own images."""
        sources, check_set = sources.with_check_set()
        gate = Gate(check_set, held_out, self.labeller.is_foundation, marks)
        return gate, sources.with_plain_negatives()

    def _pseudo_labels(
        self, frames: FieldFrames, rows: Sequence[int], scale: FieldScale
    ) -> dict[int, Labels]:
        """Labels as many of these rows as there is time for."""
        found = self._remember_leaves("field-rows", lambda: self._find_leaves(frames, rows, scale))
        thresholds = Thresholds.of_field(found.values(), self.recipe.teacher)
        labels = {row: thresholds.pseudo_labels(each) for row, each in sorted(found.items())}
        labels = self._without_look_alikes(labels, frames)
        leaves = sum(len(each.counted) for each in labels.values())
        logger.info(
            f"The teacher labelled {len(labels)} of {len(frames)} frames, and is sure of {leaves} "
            f"leaves (scores above {thresholds.sure:.2f})."
        )
        return labels

    def _find_leaves(
        self, frames: FieldFrames, rows: Sequence[int], scale: FieldScale
    ) -> dict[int, Consensus]:
        """Cameras may differ in size, so each size gets its own scale and share of the budget."""
        sides = {row: math.sqrt(math.prod(size_of(frames.images[row]))) for row in rows}
        by_size = defaultdict(list)
        for row, side in sides.items():
            by_size[round(math.log(side / sides[rows[0]], _SIZE_STEP))].append(row)
        found: dict[int, Consensus] = {}
        for group in by_size.values():
            leaves = self.labeller.label(
                [frames.images[row] for row in group],
                self._teacher_scale(sides[group[0]], scale),
                self._allowance(len(group) / len(frames)),
            )
            found |= {group[index]: each for index, each in leaves.items()}
        return found

    def _teacher_scale(self, side: float, scale: FieldScale) -> float:
        """The factor by which the teacher resizes a frame whose area is `side` squared."""
        student = math.sqrt(math.prod(scale.input_size)) / side
        teacher = self.labeller.scale_for(scale.median_leaf and scale.median_leaf * side, student)
        return min(teacher, 1.25 * math.sqrt(self.recipe.most_pixels) / side)

    def _without_look_alikes(
        self, labels: dict[int, Labels], frames: FieldFrames
    ) -> dict[int, Labels]:
        if self.second_look is None:
            return labels
        look = partial(species_log_odds, self.second_look, frames, labels)
        log_odds = self.work.remember("species", dict[int, list[float]], look)
        kept = {row: without_look_alikes(labels[row], np.array(log_odds[row])) for row in labels}
        logger.info(
            "The second look leaves %d of the teacher's %d sure leaves to be taught as dock.",
            *(sum(len(frame.counted) for frame in each.values()) for each in (kept, labels)),
        )
        return kept

    def _allowance(self, share: float) -> Allowance:
        settings, budget = self.recipe.foundation, self.budget
        passes = share * _PASSES_A_STEP * budget.steps
        return Allowance(settings.views, share * settings.share * budget.seconds, passes)

    def _remember_leaves(
        self, name: str, find: Callable[[], dict[int, Consensus]]
    ) -> dict[int, Consensus]:
        stored = self.work.remember(
            name,
            dict[int, dict[str, list[Any]]],
            lambda: {row: each.as_lists() for row, each in find().items()},
        )
        return {row: Consensus.from_lists(each) for row, each in stored.items()}
