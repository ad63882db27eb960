"""A scripted Mobilerun assistant."""
