"""One training step: the detection loss on labelled images, plus each objective's terms."""

import itertools
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import lightning
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from rumex_perception.arrays import RgbImage
from rumex_perception.errors import RumexError
from rumex_perception.inference.backends.protocol import NonFiniteOutput
from rumex_training.labels.labels import LabelledImage
from rumex_training.network.base import LeafNetwork, Prediction, as_input
from rumex_training.network.fast.heads import CenterNetwork
from rumex_training.network.precision import keep_depthwise_in_float32
from rumex_training.recipe import Recipe
from rumex_training.training.batches import Batch, Batches, BatchStream
from rumex_training.training.objective import Losses, Objective, Step
from rumex_training.training.optimizer import build_optimizer
from rumex_training.training.schedule import Budget, rate_factor


class Learner(lightning.LightningModule):
    def __init__(
        self,
        network: LeafNetwork,
        objectives: Sequence[Objective],
        batches: BatchStream,
        budget: Budget,
    ) -> None:
        super().__init__()
        self.network = network
        self.objectives = list(objectives)
        self._registered_objectives = nn.ModuleList(objectives)
        self.recipe: Recipe = batches.recipe
        self.batches, self.budget = batches, budget
        self.workers = 0  # loader processes
        self.steps_done, self.seconds_spent = 0, 0.0
        averaging = partial(_update_ema, self.recipe.optimizer.average)
        self._ema = AveragedModel(network, multi_avg_fn=averaging, use_buffers=True)
        self._ema.requires_grad_(False).eval()
        self.progress = 0.0
        self._pretrain_fraction = max(
            (objective.pretrain_fraction for objective in objectives), default=0.0
        )
        self._last_tick = time.monotonic()
        self.to(memory_format=torch.channels_last)
        keep_depthwise_in_float32(network)
        _freeze(network, self.recipe)
        anchored = network.parameters() if self.recipe.optimizer.anchor else ()
        self._anchors = [weights.detach().clone() for weights in anchored]

    @classmethod
    def of(
        cls,
        network: LeafNetwork,
        objectives: Sequence[Objective],
        sources: Sequence[Sequence[LabelledImage]],
        frames: Sequence[RgbImage],
        recipe: Recipe,
        budget: Budget,
        seed: int,
    ) -> "Learner":
        """Builds a learner whose batches hold what the objectives need."""
        batches = Batches(
            sources,
            frames if objectives else [],
            recipe,
            network.encode,
            (seed,),
            grass=max((objective.grass for objective in objectives), default=0),
            pseudo_labels=max((each.pseudo_labels for each in objectives), key=len, default=()),
        )
        return cls(network, objectives, batches, budget)

    @property
    def ema(self) -> LeafNetwork:
        """The exponential moving average of the network's weights, which is a run's result."""
        return cast(LeafNetwork, self._ema.module)

    def losses(self, batch: Batch) -> Losses:
        if self.progress < self._pretrain_fraction:
            return _merged([objective.pretrain(batch) for objective in self.objectives])
        if self.recipe.augmentation.all_flips:
            flips, targets = CenterNetwork.in_all_flips(batch.source.movedim(3, 1), batch.targets)
            batch = batch._replace(source=flips.movedim(1, 3).contiguous(), targets=targets)
        images = as_input(batch.source)
        for objective in self.objectives:
            images = objective.restyle(images)
        source, field = self._predict(images, as_input(batch.field))
        terms = [self.network.loss(source.heads, batch.targets)]
        step = Step(self.steps_done, self.progress, batch, source, field, self.network, self.ema)
        return _merged(terms + [objective(step) for objective in self.objectives])

    def _predict(self, source: Tensor, field: Tensor) -> tuple[Prediction, Prediction]:
        if not any(objective.reads_features for objective in self.objectives):
            alone = self.network(source)
            return alone, alone.rows(slice(0))
        if self.recipe.batch_statistics == "separate":
            return self.network(source), self.network(field)
        both = self.network(torch.cat([source, field]))
        return both.rows(slice(len(source))), both.rows(slice(len(source), None))

    def training_step(self, batch: Batch) -> Tensor:
        losses = self.losses(batch)
        total = torch.stack([loss.float() for loss in losses.values()]).sum()
        if self.trainer.strategy.reduce_boolean_decision(not total.isfinite(), all=False):
            raise NonFiniteOutput(f"The loss is not finite at step {self.steps_done}.")
        self.log_dict(losses | {"loss": total}, batch_size=len(batch.source))
        return total

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return build_optimizer(self.network, self.objectives, self.recipe.optimizer)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        settings = self.recipe.optimizer
        progress = max(self.progress - self._pretrain_fraction, 0) / (1 - self._pretrain_fraction)
        rate = settings.rate * rate_factor(progress, settings)
        for group in optimizer.param_groups:
            if group["scheduled"]:
                group["lr"] = rate
        if self._anchors:
            with torch.no_grad():
                pull = min(rate * settings.anchor, 1)
                torch._foreach_lerp_(list(self.network.parameters()), self._anchors, pull)
        own_networks = [part for objective in self.objectives for part in objective.children()]
        for network in (self.network, *own_networks):
            nn.utils.clip_grad_norm_(network.parameters(), settings.clip, foreach=True)

    def on_train_start(self) -> None:
        self._anchors = [weights.to(self.device) for weights in self._anchors]
        self._last_tick = time.monotonic()
        self.trainer.should_stop = self.progress >= 1

    def on_train_batch_end(self, *_: Any) -> None:
        if self.progress >= self._pretrain_fraction:
            self._ema.update_parameters(self.network)
        now = time.monotonic()
        self.steps_done += 1
        self.seconds_spent += now - self._last_tick
        self._last_tick = now
        # All processes use the first one's progress, or they would stop at different steps.
        progress = self.budget.progress(self.steps_done, self.seconds_spent)
        self.progress = self.trainer.strategy.broadcast(progress)
        self.trainer.should_stop = self.progress >= 1

    def train_dataloader(self) -> DataLoader[Batch]:
        self.batches.shard(self.global_rank, self.workers)
        return DataLoader(
            self.batches,
            batch_size=None,
            sampler=itertools.count(self.steps_done),
            num_workers=self.workers,
            pin_memory=self.device.type == "cuda",
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["counters"] = self.steps_done, self.seconds_spent

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.steps_done, self.seconds_spent = checkpoint["counters"]
        self.progress = self.budget.progress(self.steps_done, self.seconds_spent)


def _update_ema(decay: float, averages: Any, currents: Any, updates: Tensor | int) -> None:
    """The decay starts low, so that the initial weights don't dominate a short run's EMA."""
    count = int(updates) + 1
    get_ema_multi_avg_fn(min(decay, count / (count + 3)))(averages, currents, updates)


def _freeze(network: LeafNetwork, recipe: Recipe) -> None:
    modules = dict(network.train().requires_grad_(True).named_modules())
    for module in modules.values():
        if isinstance(module, nn.BatchNorm2d) and recipe.batch_statistics == "frozen":
            module.eval()
    for name in recipe.frozen:
        if name not in modules:
            raise RumexError(
                f"The recipe freezes '{name}', which the {network.name} network lacks."
            )
        modules[name].eval().requires_grad_(False)


def _merged(parts: list[Losses]) -> Losses:
    return {name: loss for part in parts for name, loss in part.items()}
