"""Lightning callbacks for loss curves, progress, checkpoints and validation."""

import copy
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from lightning import Callback, LightningModule, Trainer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from rumex_perception.console import console
from rumex_training.evaluation.metrics import accuracy, score
from rumex_training.labels.labels import LabelledImage
from rumex_training.network.inference import detector_of
from rumex_training.training.learner import Learner

Curves = dict[str, list[tuple[int, float]]]

_CURVE_STEPS = 5  # steps averaged into each point of a curve


class History(Callback):
    """Each loss term over the steps, kept across a resume."""

    def __init__(self) -> None:
        self.curves: Curves = {}
        self._recent: dict[str, list[float]] = {}

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        for name in list(trainer.callback_metrics):
            # Popping keeps a term that has ended from being plotted on at its last value.
            self._recent.setdefault(name, []).append(float(trainer.callback_metrics.pop(name)))
        if trainer.global_step <= _CURVE_STEPS or trainer.global_step % _CURVE_STEPS == 0:
            for name, values in self._recent.items():
                point = trainer.global_step, sum(values) / len(values)
                self.curves.setdefault(name, []).append(point)
            self._recent = {}

    def state_dict(self) -> Curves:
        return self.curves

    def load_state_dict(self, state_dict: Curves) -> None:
        self.curves = state_dict


class ShowProgress(Callback):
    """Shows a bar in a terminal, and otherwise prints a line at every 10%."""

    def __init__(self, history: History) -> None:
        columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._bar = Progress(TextColumn("{task.description}"), *columns, console=console)
        self._task = self._bar.add_task("Training", total=1)
        self._history, self._tenths = history, 0

    def on_train_start(self, trainer: Trainer, _: LightningModule) -> None:
        if trainer.is_global_zero and console.is_terminal:
            self._bar.start()

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        learner = cast(Learner, module)
        text = (
            f"Training: step {trainer.global_step}, loss {self._history.curves['loss'][-1][1]:.2f}"
        )
        self._bar.update(self._task, completed=learner.progress, description=text)
        tenths = int(10 * learner.progress)
        if trainer.is_global_zero and not console.is_terminal and tenths > self._tenths:
            console.print(f"{text} ({10 * tenths}%)")
        self._tenths = tenths

    def on_train_end(self, *_: Any) -> None:
        if console.is_terminal:
            self._bar.stop()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()


class SaveOften(Callback):
    """Saves a checkpoint periodically, before a step so that the last EMA update is included."""

    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._seconds, self._saved_at = path, seconds, time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.strategy.broadcast(time.monotonic() - self._saved_at > self._seconds):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, _: LightningModule) -> None:
        self._save(trainer)

    def _save(self, trainer: Trainer) -> None:
        unfinished = self._path.with_suffix(".saving")
        trainer.save_checkpoint(unfinished)
        if trainer.is_global_zero:
            unfinished.replace(self._path)
        self._saved_at = time.monotonic()


class KeepBest(Callback):
    """Ends the run on the averaged weights that scored best on the source's validation split."""

    def __init__(self, images: Sequence[LabelledImage], every: int) -> None:
        self._images, self._every = images, every
        self._best: dict[str, Any] = {"score": -1.0}

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        if trainer.global_step and trainer.global_step % self._every == 0:
            self._validate(cast(Learner, module))

    def on_train_end(self, _: Trainer, module: LightningModule) -> None:
        learner = cast(Learner, module)
        self._validate(learner)
        learner.ema.load_state_dict(self._best["weights"])

    def _validate(self, learner: Learner) -> None:
        detector = detector_of(learner.ema, learner.ema.describe(learner.recipe.input_size))
        found = [detector.detect(image.read()) for image in self._images]
        mean = accuracy(score([image.labels for image in self._images], found))
        if mean >= self._best["score"]:
            self._best = {"score": mean, "weights": copy.deepcopy(learner.ema.state_dict())}

    def state_dict(self) -> dict[str, Any]:
        return self._best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best = state_dict
