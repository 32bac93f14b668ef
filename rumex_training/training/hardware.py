"""Which processors a run uses."""

import logging
import os
import shutil
from dataclasses import dataclass
from typing import Any

import torch

from rumex_perception.errors import RumexError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    accelerator: str = "cpu"
    devices: int = 1
    nodes: int = 1

    @classmethod
    def choose(cls, device: str = "auto", devices: int = 1, nodes: int = 1) -> "Hardware":
        """Also tells the user the choice, and why a GPU that is present is not it."""
        if device == "cpu":
            logger.info("Training on the CPU.")
            return cls("cpu", devices, nodes)
        problem = _cuda_problem()
        if problem is None:
            if devices > torch.cuda.device_count():
                raise RumexError(f"--devices is {devices}, but {torch.cuda.device_count()} exist.")
            logger.info("Training on %s, in mixed precision.", torch.cuda.get_device_name())
            return cls("cuda", devices, nodes)
        if device == "cuda":
            raise RumexError(f"No GPU can be used: {problem}. Use --device cpu, or put that right.")
        present = shutil.which("nvidia-smi") is not None
        logger.info(
            "Training on the CPU%s.", f"; the GPU is unusable: {problem}" if present else ""
        )
        return cls("cpu", devices, nodes)

    @property
    def workers(self) -> int:
        """Loader processes. On a CPU they would only take cores from the network."""
        return (
            min((os.cpu_count() or 2) // self.devices - 1, 12) if self.accelerator == "cuda" else 0
        )

    def trainer_options(self) -> dict[str, Any]:
        precision = "32-true"
        if self.accelerator == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            precision = "bf16-mixed" if native else "16-mixed"
        several = self.devices * self.nodes > 1
        return {
            "accelerator": self.accelerator,
            "devices": self.devices,
            "num_nodes": self.nodes,
            "precision": precision,
            # Some methods leave a network out of a step.
            "strategy": "ddp_find_unused_parameters_true" if several else "auto",
        }


def _cuda_problem() -> str | None:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).splitlines()[0].rstrip(".")
    return None
