"""Pure functions from tasks to Block Kit, and all the wording that people read in Slack."""
