"""Erasing a text for good."""
