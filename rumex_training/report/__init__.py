"""Writes report.html, a self-contained page about a training or adaptation run."""
