"""Every input, each a frozen value with the rule that applies it. One file for each part of a task's life."""
