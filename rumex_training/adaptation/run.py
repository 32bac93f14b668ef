"""Training and judging one adaptation, as both `adapt` and `compare` do."""

import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch

from rumex_perception.inference.backends.protocol import NonFiniteOutput
from rumex_perception.inference.model import ModelInfo
from rumex_training.adaptation.field import FieldFrames
from rumex_training.adaptation.gate import DIVERGED, Gate, GateMetrics, Verdict
from rumex_training.adaptation.methods.registry import apply_method
from rumex_training.adaptation.names import Method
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
    trained: Trained | None = None  # both None if training diverged
    after: GateMetrics | None = None


@dataclass(frozen=True)
class AdaptationRun:
    start: LeafNetwork
    start_info: ModelInfo
    recipe: Recipe  # with the field's input size
    sources: Sources
    taught: FieldFrames
    gate: Gate
    hardware: Hardware

    @cached_property
    def info(self) -> ModelInfo:
        """The adapted model's metadata."""
        return self.start.describe(self.recipe.input_size, self.start_info)

    @cached_property
    def before(self) -> GateMetrics:
        return self._measure(self.start, self.start_info)

    def adapt(self, method: Method, budget: Budget, seed: int, work: Path) -> Adapted:
        try:
            trained = self.train(method, budget, seed, work)
            after = self._measure(trained.network, self.info)
        except NonFiniteOutput:
            return Adapted(DIVERGED)
        return Adapted(self.gate.judge(self.before, after), trained, after)

    def train(self, method: Method, budget: Budget, seed: int, work: Path) -> Trained:
        torch.manual_seed(seed)
        network, recipe, sources = copy.deepcopy(self.start), self.recipe, self.sources

        def train(objectives: list[Objective]) -> Trained:
            frames = self.taught.images
            learner = Learner.of(network, objectives, sources.train, frames, recipe, budget, seed)
            return fit(learner, self.hardware, work, sources.validation)

        return apply_method(method, network, self.taught, recipe, train)

    def _measure(self, network: LeafNetwork, info: ModelInfo) -> GateMetrics:
        network = self.hardware.place(network)
        source_size = _SOURCE_INPUT if network.any_shape else self.start_info.input_size
        on_source = detector_of(network, network.describe(source_size))
        return self.gate.measure(detector_of(network, info, info.threshold), on_source)
