"""The adaptation methods, one per module."""
