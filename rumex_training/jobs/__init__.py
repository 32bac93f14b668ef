"""The jobs behind the training commands. Each runs from its inputs to its finished output."""
