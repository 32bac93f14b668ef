"""Chooses the frames of a recording that are worth learning from."""
