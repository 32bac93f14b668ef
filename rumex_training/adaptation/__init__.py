"""Adapting a model to a field without labels: one small module a method."""
