"""Moves Slack toward what it should show. Only a message's newest state is ever sent."""
