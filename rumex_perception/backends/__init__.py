"""Inference runtimes behind one small protocol."""

from rumex_perception.backends.choice import BackendName, open_backend

__all__ = ["BackendName", "open_backend"]
