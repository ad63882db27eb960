"""A Slack workspace."""
