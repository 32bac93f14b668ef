"""Batches of a frozen backbone's features, which cost too much to compute at every step."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import default_collate

from rumex_perception.console import track
from rumex_perception.files import new_file
from rumex_training.network.base import as_input
from rumex_training.training.batches import Batch, Batches, BatchStream


class FeatureBatches(BatchStream):
    """Samples crops at random from features that are computed once and cached in `folder`."""

    def __init__(
        self, batches: Batches, crops: int, features: Callable[[Tensor], Tensor], folder: Path
    ) -> None:
        self.recipe, self.seed = batches.recipe, batches.seed
        count = -(-crops // self.recipe.batch)
        self._crops: list[dict[str, Tensor]] = []
        for step in track(range(count), "Computing features"):
            path = folder / f"{step:05}.pt"
            if not path.exists():
                batch = batches[step]
                maps = batch.targets | {"features": features(as_input(batch.source)).movedim(1, -1)}
                with new_file(path, overwrite=True) as draft:
                    torch.save({n: m.cpu().half().contiguous() for n, m in maps.items()}, draft)
            stored = torch.load(path, mmap=True)
            rows = range(self.recipe.batch)
            self._crops += [{name: maps[row] for name, maps in stored.items()} for row in rows]

    def __getitem__(self, step: int) -> Batch:
        rows = np.random.default_rng([*self.seed, step]).choice(len(self._crops), self.recipe.batch)
        maps = default_collate([self._crops[row] for row in rows])
        features, nothing = maps.pop("features"), torch.zeros(0)
        targets = {name: values.float() for name, values in maps.items()}
        return Batch(features, targets, features[:0], {}, nothing, nothing)
