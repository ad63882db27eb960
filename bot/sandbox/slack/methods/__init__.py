"""The Web API methods that a bot can call. Each is named after Slack's, with `_` for the dots."""
