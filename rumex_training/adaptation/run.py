"""Training and judging one adaptation, as both `adapt` and `compare` do."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch

from rumex_perception.detector import Detector
from rumex_perception.inference.backends.protocol import NonFiniteOutput
from rumex_perception.inference.model import ModelInfo
from rumex_perception.species.second_look import SecondLook
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.gate import Gate, GateMetrics
from rumex_training.adaptation.marks import MarkSplit, after_learning
from rumex_training.adaptation.methods.registry import apply_method
from rumex_training.adaptation.names import Method
from rumex_training.adaptation.verdict import DIVERGED, Verdict
from rumex_training.data.sources import Sources
from rumex_training.network import LeafNetwork
from rumex_training.network.inference import detector_of
from rumex_training.recipe import Recipe
from rumex_training.training.hardware import Hardware
from rumex_training.training.learner import Learner
from rumex_training.training.loop import Trained, fit
from rumex_training.training.objective import Objective
from rumex_training.training.schedule import Budget

# The source is always scored at this input size, whatever size suits the field.
_SOURCE_INPUT = (640, 384)


@dataclass(frozen=True)
class Adapted:
    verdict: Verdict
    trained: Trained | None = None  # this and the rest are None if training diverged
    after: GateMetrics | None = None
    detector: Detector | None = None  # as it was judged, so without the held-out marks


@dataclass(frozen=True)
class AdaptationRun:
    start: LeafNetwork
    start_info: ModelInfo
    recipe: Recipe  # with the field's input size
    sources: Sources
    taught: FieldFrames
    gate: Gate
    hardware: Hardware
    second_look: SecondLook | None = None  # the starting model's
    marks: MarkSplit = field(default_factory=MarkSplit)

    @cached_property
    def info(self) -> ModelInfo:
        """The adapted model's metadata, before its second look has learnt any new mark."""
        return self.start.describe(self.recipe.input_size, self.start_info)

    @cached_property
    def before(self) -> GateMetrics:
        return self._measure(self.start, self._detector(self.start, self.start_info))

    def adapt(self, method: Method, budget: Budget, seed: int, work: Path) -> Adapted:
        try:
            trained = self.train(method, budget, seed, work)
            detector = self._detector(trained.network, self.info)
            detector = after_learning(detector, self.marks.teaching)
            after = self._measure(trained.network, detector)
        except NonFiniteOutput:
            return Adapted(DIVERGED)
        return Adapted(self.gate.judge(self.before, after), trained, after, detector)

    def train(self, method: Method, budget: Budget, seed: int, work: Path) -> Trained:
        torch.manual_seed(seed)
        network, recipe, sources = copy.deepcopy(self.start), self.recipe, self.sources

        def train(objectives: list[Objective]) -> Trained:
            frames = self.taught.images
            learner = Learner.of(network, objectives, sources.train, frames, recipe, budget, seed)
            return fit(learner, self.hardware, work, sources.validation)

        return apply_method(method, network, self.taught, recipe, train)

    def _detector(self, network: LeafNetwork, info: ModelInfo) -> Detector:
        return detector_of(self.hardware.place(network), info, info.threshold, self.second_look)

    def _measure(self, network: LeafNetwork, detector: Detector) -> GateMetrics:
        source_size = _SOURCE_INPUT if network.any_shape else self.start_info.input_size
        return self.gate.measure(detector, detector_of(network, network.describe(source_size)))
