"""Compares adaptation methods at an equal budget, over several seeds."""
