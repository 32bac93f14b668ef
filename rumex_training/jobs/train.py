"""`rumex train`: trains a model on labelled images and, optionally, on a teacher's detections."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from rumex_perception.arrays import RgbImage
from rumex_perception.console import track
from rumex_perception.detector import Detector
from rumex_perception.errors import RumexError
from rumex_perception.files import new_folder, refuse_occupied
from rumex_perception.imaging.region import Region
from rumex_perception.inference.activation import active_model
from rumex_perception.inference.backends.protocol import NonFiniteOutput
from rumex_perception.inference.model import STARTER, ModelInfo
from rumex_perception.recordings import Field
from rumex_perception.recordings.topic_choice import topic_set
from rumex_training.adaptation.consensus import Consensus
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.methods.fixed_teacher import FixedTeacher
from rumex_training.adaptation.methods.imitation import Imitation
from rumex_training.adaptation.plant_boxes import lacks_leaves
from rumex_training.adaptation.pseudo_labels import Thresholds
from rumex_training.adaptation.verdict import DIVERGED
from rumex_training.data.sources import Sources
from rumex_training.export.model_folder import encoder_for, write_model_files
from rumex_training.export.weights import read_model, weights_path
from rumex_training.jobs.frames import FrameSelection
from rumex_training.jobs.preparation import Preparation, open_labeller
from rumex_training.jobs.second_look import second_look_of
from rumex_training.jobs.workspace import Workspace
from rumex_training.network import LeafNetwork, new_network
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.network.inference import FAINTEST_LEAF, detector_of
from rumex_training.recipe import Recipe
from rumex_training.report.page import REPORT_FILE, training_report
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.learner import Learner
from rumex_training.training.loop import Trained, fit
from rumex_training.training.objective import Objective
from rumex_training.training.schedule import Budget


@dataclass(frozen=True)
class Training:
    out: Path
    recipe: Recipe
    budget: Budget
    sources: Sources
    model: Path | None = None  # the model to continue from; by default a new network
    teacher: Path | None = None
    field: tuple[Path, ...] = ()  # unlabelled recordings for the teacher to label
    topics: tuple[str, ...] = ()
    region: Region | None = None
    foundation: Path | None = None  # replaces the starter's teacher head, which labels plant boxes
    seed: int = 0

    @explaining_gpu_memory()
    def run(self, hardware: Hardware) -> None:
        refuse_occupied(self.out)
        work = self._workspace()
        torch.manual_seed(self.seed)
        network, info = self._start()
        sources = self._label_plant_boxes(work, hardware)
        frames: list[RgbImage] = []
        objectives: list[Objective] = []
        if self.teacher:
            teacher = Detector.open(self.teacher, region=self.region)
            info = info.model_copy(update={"region": teacher.region})
            frames = self._images_for_teacher(teacher, sources, work)
            objectives = [self._teacher_objective(teacher, frames)]
        if self.recipe.foundation.imitation:
            imitated = FoundationNetwork.read(self.foundation or STARTER)
            objectives.append(Imitation(network, imitated, self.recipe))
        learner = Learner.of(
            network, objectives, sources.train, frames, self.recipe, self.budget, self.seed
        )
        try:
            trained = fit(learner, hardware, work.folder, sources.validation)
        except NonFiniteOutput:
            raise RumexError(DIVERGED.reason) from None
        self._export(trained, info, sources)
        work.remove()

    def _start(self) -> tuple[LeafNetwork, ModelInfo]:
        network, earlier = (
            read_model(self.model) if self.model else (new_network(self.recipe), None)
        )
        if network.name != self.recipe.network:
            raise RumexError(
                f"The model is a {network.name} network. Give --config {network.name}."
            )
        info = network.describe(self.recipe.input_size, earlier)
        return network, info.model_copy(update={"region": self.region or info.region})

    def _workspace(self) -> Workspace:
        inputs = [*self.sources.paths, *self.field, *filter(None, [self.teacher, self.foundation])]
        inputs += [weights_path(self.model)] if self.model else []
        settings = self.recipe, self.budget, topic_set(self.topics), self.region, self.seed
        return Workspace.beside(self.out, (settings, self.sources.description), inputs)

    def _label_plant_boxes(self, work: Workspace, hardware: Hardware) -> Sources:
        if not any(lacks_leaves(entry) for source in self.sources.train for entry in source):
            return self.sources
        start, _ = read_model(self.model or active_model())
        labeller = open_labeller(start, self.foundation, hardware)
        return Preparation(labeller, self.recipe, Budget(), work).label_sources(self.sources)

    def _images_for_teacher(
        self, teacher: Detector, sources: Sources, work: Workspace
    ) -> list[RgbImage]:
        """The images for the teacher to label: a sample of the sources, and the field's frames."""
        recipe, images = self.recipe, [image for source in sources.train for image in source]
        zoomed = math.prod(recipe.input_size) * max(recipe.augmentation.zoom) ** 2
        pixels = max(zoomed, math.prod(teacher.model.input_size))
        rows = np.random.default_rng(self.seed).permutation(len(images))[: recipe.frames]
        sampled = FieldFrames.of(((images[row].name, images[row].read()) for row in rows), pixels)
        if not self.field:
            return sampled.images
        recorded = Field.open(self.field, self.topics)
        selection = FrameSelection.of(recorded, teacher.region, teacher, recipe.frames, work)
        return sampled.images + selection.read(pixels).images

    def _teacher_objective(self, teacher: Detector, frames: list[RgbImage]) -> FixedTeacher:
        sensitive = replace(teacher, region=Region(), threshold=FAINTEST_LEAF)
        found = [
            Consensus.of_one_view(sensitive.detect(frame)) for frame in track(frames, "Labelling")
        ]
        settings = self.recipe.teacher
        labels = map(Thresholds.of_field(found, settings).pseudo_labels, found)
        return FixedTeacher(list(labels), settings.weight, settings.untaught)

    def _export(self, trained: Trained, info: ModelInfo, sources: Sources) -> None:
        entry = f"trained on {sources.description} in {trained.steps} steps"
        entry += f", taught by {self.teacher.resolve().name}" if self.teacher else ""
        info = info.model_copy(update={"lineage": (*info.lineage, entry)})
        with new_folder(self.out) as draft:
            encoder = encoder_for(info, self.model or STARTER)
            write_model_files(trained.network, info, draft, encoder)
            second_look = second_look_of(info, self.model)
            detector = detector_of(trained.network, info, info.threshold, second_look)
            (draft / REPORT_FILE).write_bytes(training_report(trained, detector, sources, self.out))


def recipe_to_train(config: str, model: Path | None) -> Recipe:
    """Loads the recipe. Training from a model keeps its input size, unless the recipe sets one."""
    if model is None:
        return Recipe.load(config)
    return Recipe.load(config, Recipe().changed({"input_size": read_model(model)[1].input_size}))
