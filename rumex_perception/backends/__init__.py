"""Inference runtimes behind one small protocol."""

from rumex_perception.backends.choice import open_backend
from rumex_perception.backends.protocol import BackendName

__all__ = ["BackendName", "open_backend"]
