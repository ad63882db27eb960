"""Runs the tasks: keeps them in memory, commits their changes, shows them, and starts the work that is due."""
