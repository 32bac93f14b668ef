"""Adapts a model to a field without labels. Each method has a module in methods/."""
