"""A Slack bridge to the Mobilerun assistant. docs/architecture.md is the map."""
