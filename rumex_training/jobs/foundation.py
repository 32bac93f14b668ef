"""`rumex train --config foundation`: trains a foundation teacher on labelled images."""

from pathlib import Path

import torch

from rumex_perception.files import new_folder, refuse_occupied
from rumex_training.data.sources import Sources
from rumex_training.jobs.workspace import Workspace
from rumex_training.network import hub
from rumex_training.network.foundation.network import FoundationNetwork
from rumex_training.recipe import Recipe
from rumex_training.training.batches import Batches
from rumex_training.training.features import FeatureBatches
from rumex_training.training.hardware import Hardware, explaining_gpu_memory
from rumex_training.training.learner import Learner
from rumex_training.training.loop import fit
from rumex_training.training.schedule import Budget


@explaining_gpu_memory()
def train_teacher(
    out: Path, recipe: Recipe, budget: Budget, sources: Sources, seed: int, hardware: Hardware
) -> None:
    refuse_occupied(out)
    hub.download(FoundationNetwork.backbone_name)
    work = Workspace.beside(out, (recipe, budget, seed), sources.paths)
    torch.manual_seed(seed)
    teacher = FoundationNetwork(recipe.pretrained).to(hardware.accelerator)
    if recipe.foundation.crops is None:
        tuning = recipe.changed({"frozen": (*recipe.frozen, "dino")})
        learner = Learner.of(teacher, [], sources.train, [], tuning, budget, seed)
    else:
        features = FeatureBatches(
            Batches(sources.train, [], recipe, teacher.encode, (seed,)),
            recipe.foundation.crops,
            lambda images: teacher.features(images.to(hardware.accelerator)),
            work.folder,
        )
        learner = Learner(teacher.head, [], features, budget)
    learner.network.load_state_dict(fit(learner, hardware, work.folder).network.state_dict())
    with new_folder(out) as draft:
        teacher.write(draft)
    work.remove()
