"""Exports a trained network as a model folder, and reads it back."""
