"""Reads what Slack did not deliver, and stores it as ordinary events."""
