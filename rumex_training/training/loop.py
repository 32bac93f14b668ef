"""Runs a Learner with Lightning, and picks up where an interrupted run stopped."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightning
from lightning.pytorch.loggers import TensorBoardLogger

from rumex_training.labels.labels import LabelledImage
from rumex_training.network.base import LeafNetwork
from rumex_training.training.callbacks import Curves, History, KeepBest, SaveOften, ShowProgress
from rumex_training.training.hardware import Hardware
from rumex_training.training.learner import Learner

logger = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.ckpt"
CHECKPOINT_SECONDS = 20


@dataclass(frozen=True)
class Trained:
    network: LeafNetwork
    curves: Curves
    steps: int
    seconds: float = 0


def fit(
    learner: Learner, hardware: Hardware, work: Path, validation: Sequence[LabelledImage] = ()
) -> Trained:
    """Trains the learner. In distributed training only rank 0 returns, and the others exit."""
    learner.workers = hardware.workers
    history, checkpoint = History(), work / CHECKPOINT
    callbacks: list[lightning.Callback] = [history, ShowProgress(history)]
    if validation and learner.recipe.validate_every:
        callbacks.append(KeepBest(validation, learner.recipe.validate_every))
    callbacks.append(SaveOften(checkpoint, CHECKPOINT_SECONDS))
    resuming = checkpoint.exists()
    if resuming:
        logger.info("Resuming from %s.", checkpoint)
    for name in ("lightning", "lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")  # Lightning's tips don't apply here
        trainer = lightning.Trainer(
            **hardware.trainer_options(),
            callbacks=callbacks,
            logger=TensorBoardLogger(work, name="tensorboard", version="", default_hp_metric=False),
            log_every_n_steps=10,
            max_epochs=-1,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            use_distributed_sampler=False,
        )
        trainer.fit(learner, ckpt_path=checkpoint if resuming else None, weights_only=True)
    if not trainer.is_global_zero:
        raise SystemExit
    return Trained(learner.ema, history.curves, learner.steps_done, learner.seconds_spent)
