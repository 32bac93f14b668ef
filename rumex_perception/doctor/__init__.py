"""`rumex doctor`: checks that a robot or a field laptop is ready for work."""
