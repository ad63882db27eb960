"""A Slack bridge to the Mobilerun assistant. docs/architecture.md is the map."""

__version__ = "0.2.0"
