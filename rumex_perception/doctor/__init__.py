"""The acceptance test of a robot or a field laptop."""
