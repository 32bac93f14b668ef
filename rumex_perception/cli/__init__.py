"""The `rumex` command."""
