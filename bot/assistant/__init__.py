"""Mobilerun only: its client, its wire formats, and the fold of a reply."""
