"""`rumex compare`: runs every row with every seed, and stores each run's result in a file."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from rumex_perception.arrays import size_of
from rumex_perception.errors import RumexError
from rumex_perception.files import refuse_occupied, write_atomically
from rumex_perception.formats.jsonl import at_threshold
from rumex_perception.inference.activation import active_model
from rumex_perception.inference.model import STARTER, Model, ModelInfo
from rumex_perception.leaves import Leaves
from rumex_perception.species.second_look import SecondLook
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.labeller import Labeller, spread_order
from rumex_training.adaptation.run import AdaptationRun
from rumex_training.data.datasets import Dataset
from rumex_training.data.sources import Sources
from rumex_training.evaluation.domains import labelled_statistics
from rumex_training.evaluation.metrics import score
from rumex_training.evaluation.plants import dock_ap, plant_recall_and_precision
from rumex_training.export.weights import read_weights, weights_path
from rumex_training.jobs.adapt import recipe_to_adapt
from rumex_training.jobs.compare.plan import Plan, Row
from rumex_training.jobs.compare.table import RunResult, as_text, methods_table, statistics_table
from rumex_training.jobs.preparation import FieldScale, Preparation, open_labeller
from rumex_training.jobs.second_look import second_look_of
from rumex_training.jobs.split import FrameSplit
from rumex_training.jobs.workspace import Workspace, fingerprint
from rumex_training.labels.labels import LabelledImage
from rumex_training.network import LeafNetwork, new_network
from rumex_training.network.inference import detector_of
from rumex_training.recipe import Recipe
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.schedule import Budget

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    plan: Plan
    data: Path
    out: Path
    sources: tuple[Path, ...]
    model: Path | None
    budget: Budget
    seeds: int

    @explaining_gpu_memory()
    def run(self, rows: Sequence[Row], hardware: Hardware) -> Path:
        """Does the unfinished runs of `rows`, and returns the path of the whole plan's table."""
        refuse_occupied(self.out, overwrite=(self.out / "runs").is_dir())
        if not self._target.splits and any(row.method.needs_true_labels for row in rows):
            raise RumexError(
                f"{self.data} has no splits: the oracle would learn what it is scored on."
            )
        (self.out / "runs").mkdir(parents=True, exist_ok=True)
        for seed in range(self.seeds):
            for row in rows:
                if not (file := self._result_file(row, seed)).exists():
                    logger.info("%s, seed %d", row.name, seed)
                    work = Workspace(file.with_suffix(""))
                    run = self._run(row, seed, hardware, work)
                    write_atomically(file, run.model_dump_json(indent=1).encode())
                    work.remove()
                    self._write_table()
        return self._write_table()

    def _run(self, row: Row, seed: int, hardware: Hardware, work: Workspace) -> RunResult:
        work.folder.mkdir(exist_ok=True)
        torch.manual_seed(seed)
        recipe, sources = self._recipe.changed(row.changes), self._sources
        network = read_weights(self._start)[0] if self._start else new_network(recipe)
        if row.method.needs_true_labels:
            sources = replace(sources, train=[self._unlabelled], validation=[])
        info = read_weights(self._start)[1] if self._start else network.describe(recipe.input_size)
        labeller = open_labeller(network, None, hardware) if self._start else Labeller(network)
        if row.method.needs_pseudo_labels and not labeller.is_foundation:
            raise RumexError(f"'{row.name}' needs a starting model and DINOv2. Run `rumex fetch`.")
        look = self._second_look
        teachers_look = (look or Model.open(STARTER).second_look()) if self._start else None
        shared = self._shared_workspace(row, recipe)
        preparation = Preparation(labeller, recipe, self.budget, shared, teachers_look)
        scale = self._scale(preparation, info)
        names, originals = [i.name for i in self._unlabelled], [i.read for i in self._unlabelled]
        frames = FieldFrames.read(names, originals, preparation.most_pixels(scale, info))
        # Without a starting model the gate has nothing to compare with, so no frame is held out.
        split = FrameSplit.of(frames) if self._start else FrameSplit.all_for_training(frames)
        started = time.monotonic()
        sources = preparation.label_sources(sources)
        labelled = preparation.label_field(split, row.method, scale)
        spent = preparation.work.remember("seconds", float, lambda: time.monotonic() - started)
        gate, sources = preparation.build_gate(sources, labelled.held_out)
        recipe = preparation.recipe_at(scale)
        run = AdaptationRun(network, info, recipe, sources, labelled.training, gate, hardware, look)
        seconds = max(self.budget.seconds - spent * row.method.needs_pseudo_labels, 1)
        adapted = run.adapt(row.method, replace(self.budget, seconds=seconds), seed, work.folder)
        return RunResult(
            scores=self._scores(adapted.trained.network if adapted.trained else None, run.info),
            steps=adapted.trained.steps if adapted.trained else 0,
            outcome=adapted.verdict.outcome,
            checks={check.name: (check.before, check.after) for check in adapted.verdict.checks},
        )

    def _scale(self, preparation: Preparation, info: ModelInfo) -> FieldScale:
        """Without a starting model there is no teacher to measure leaves, so the recipe decides."""
        if not self._start:
            return FieldScale(preparation.recipe.input_size, None)
        images = [self._unlabelled[index] for index in spread_order(len(self._unlabelled))]
        frame = size_of(images[0].read())
        return preparation.choose_scale((image.read() for image in images), frame, info)

    def _shared_workspace(self, row: Row, recipe: Recipe) -> Workspace:
        """A workspace that is shared by all runs that would compute the same scale and labels."""
        scale = recipe.input_size, recipe.median_leaf, recipe.most_pixels, recipe.augmentation.zoom
        labels = recipe.foundation.share, recipe.foundation.views, self.budget
        kind = row.method.needs_pseudo_labels, row.method.needs_true_labels
        folder = (
            self.out / ".labels" / fingerprint((self._inputs, scale, labels, kind), [], self.out)
        )
        folder.mkdir(parents=True, exist_ok=True)
        return Workspace(folder)

    def _scores(self, network: LeafNetwork | None, info: ModelInfo) -> dict[str, float]:
        """A run that diverged has no network, and is scored as if it had found nothing."""
        truths = [image.labels for image in self._scored]
        found = [Leaves.empty()] * len(truths)
        if network:
            detector = detector_of(network, info, second_look=self._second_look)
            found = [detector.detect(image.read()) for image in self._scored]
        if any(truth.docks for truth in truths):
            reported = [at_threshold(leaves, info.threshold) for leaves in found]
            return plant_recall_and_precision(truths, reported) | {
                "dock_ap": dock_ap(truths, found)
            }
        return score(truths, found)

    def _write_table(self) -> Path:
        parts = [f"# {as_text(self.plan.title)}\n"]
        if self.plan.statistics:
            source = [image for images in self._sources.train for image in images]
            field = [entry.image for entry in self._target.entries]
            statistics = labelled_statistics(source), labelled_statistics(field)
            parts.append(statistics_table(self.plan, *statistics))
        if self.plan.rows:
            finished = [(row, self._finished(row)) for row in self.plan.rows]
            parts += [methods_table(self._start_run, finished), self._conditions()]
        write_atomically(self.out / "table.md", "\n".join(parts).encode(errors="replace"))
        return self.out / "table.md"

    def _conditions(self) -> str:
        limits = [f"{self.budget.steps} steps"] if self.budget.steps < math.inf else []
        limits += (
            [f"{self.budget.seconds / 60:g} minutes"] if self.budget.seconds < math.inf else []
        )
        scored = "Its images are both adapted to, without their labels, and scored."
        if self._target.splits:
            scored = (
                f"Adapted to its train split and scored on its {self.plan.split} split, as its own "
                "split lists name them (MAAD's program swaps RoboRumex's test and val)."
            )
        return as_text(
            f"The {self._recipe.network} network, {' or '.join(limits)} a run. Source: "
            f"{self._sources.description}. Field: {self.data.resolve().name}. {scored}\n"
        )

    def _finished(self, row: Row) -> list[RunResult]:
        files = (self._result_file(row, seed) for seed in range(self.seeds))
        return [RunResult.model_validate_json(path.read_bytes()) for path in files if path.exists()]

    def _result_file(self, row: Row, seed: int) -> Path:
        settings = self._inputs, self._recipe.changed(row.changes), self.budget, self.plan.split
        key = fingerprint(settings, [], ignored=self.out)
        return self.out / "runs" / f"{row.method.value}-{key}-{seed}.json"

    @cached_property
    def _inputs(self) -> str:
        start = [weights_path(self._start)] if self._start else []
        return fingerprint(None, [self.data, *self._sources.paths, *start], ignored=self.out)

    @cached_property
    def _start(self) -> Path | None:
        return self.model or (active_model() if self.plan.start == "model" else None)

    @cached_property
    def _second_look(self) -> SecondLook | None:
        return second_look_of(read_weights(self._start)[1], self._start) if self._start else None

    @cached_property
    def _start_run(self) -> RunResult | None:
        if self._start is None:
            return None
        return RunResult(scores=self._scores(*read_weights(self._start)))

    @cached_property
    def _recipe(self) -> Recipe:
        if self._start is None:
            return Recipe.load(self.plan.recipe)
        return recipe_to_adapt(self.plan.recipe, read_weights(self._start)[1])

    @cached_property
    def _sources(self) -> Sources:
        return Sources.open(self.sources, self._recipe.scenes)

    @cached_property
    def _target(self) -> Dataset:
        target = Dataset.open(self.data)
        if len({entry.domain for entry in target.entries}) > 1:
            raise RumexError(f"{self.data} holds both domains. Give its RoboRumex folder.")
        return target

    @cached_property
    def _unlabelled(self) -> list[LabelledImage]:
        return self._images("train")

    @cached_property
    def _scored(self) -> list[LabelledImage]:
        return self._images(self.plan.split)

    def _images(self, split: str) -> list[LabelledImage]:
        return [e.image for e in self._target.select(split if self._target.splits else None)]
