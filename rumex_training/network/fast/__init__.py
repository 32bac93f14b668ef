"""The default network, designed for accuracy per millisecond on a CPU."""

from rumex_training.network.fast.network import FastNetwork

__all__ = ["FastNetwork"]
