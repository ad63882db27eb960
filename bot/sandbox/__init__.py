"""Strict stand-ins for Slack and Mobilerun, on loopback.

They import nothing of the product, not even its limits, so that they can catch its mistakes.
"""
