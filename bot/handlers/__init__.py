"""A person did something. A handler asks Slack what it must, and returns inputs for the core. It changes nothing."""
