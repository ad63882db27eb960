"""Slack only: events in as plain values, messages out within the rate limits."""
