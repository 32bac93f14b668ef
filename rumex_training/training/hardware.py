"""Which processors a run uses."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from rumex_perception.errors import RumexError
from rumex_perception.parallel import usable_cores
from rumex_training.network.precision import has_bfloat16

logger = logging.getLogger(__name__)

Network = TypeVar("Network", bound=torch.nn.Module)

_MAX_WORKERS = 12
_MIXED = {torch.float16: "16-mixed", torch.bfloat16: "bf16-mixed"}


@dataclass(frozen=True)
class Hardware:
    accelerator: str = "cpu"
    devices: int = 1
    nodes: int = 1

    @classmethod
    def choose(cls, device: str = "auto", devices: int = 1, nodes: int = 1) -> "Hardware":
        """Chooses a device and logs it, with the reason if a GPU is present but unusable."""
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
        """The number of loader processes. On a CPU they would only take cores from the network."""
        spare = max(usable_cores() // self.devices - 1, 0)
        return min(spare, _MAX_WORKERS) if self.accelerator == "cuda" else 0

    def place(self, network: Network) -> Network:
        """Moves the network to this device, in eval mode."""
        return network.to(self.accelerator, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @property
    def precision(self) -> torch.dtype:
        """The dtype that convolutions use in training."""
        if has_bfloat16(self.accelerator):
            return torch.bfloat16
        return torch.float16 if self.accelerator == "cuda" else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.accelerator, self.precision, self.precision != torch.float32)

    def trainer_options(self) -> dict[str, Any]:
        several = self.devices * self.nodes > 1
        return {
            "accelerator": self.accelerator,
            "devices": self.devices,
            "num_nodes": self.nodes,
            "precision": _MIXED.get(self.precision, "32-true"),
            # Some methods don't use all of their networks in every step.
            "strategy": "ddp_find_unused_parameters_true" if several else "auto",
        }


@contextmanager
def explaining_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise RumexError(
            "The GPU is out of memory. Stop what else uses it, give a --config with a smaller "
            "`batch`, or use --device cpu."
        ) from None


def _cuda_problem() -> str | None:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).splitlines()[0].rstrip(".")
    return None
