"""The training loop, which every method shares."""
