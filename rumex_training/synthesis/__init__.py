"""Labelled dock scenes, drawn from nothing or with the help of real cut-outs."""

from rumex_training.synthesis.scene import draw_scene

__all__ = ["draw_scene"]
