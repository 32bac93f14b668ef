"""Training's part of the `rumex` command.

rumex_perception/cli/commands.py lists these commands. Their help must work on a robot, which has no
torch, so each command imports the training stack inside its function.
"""
