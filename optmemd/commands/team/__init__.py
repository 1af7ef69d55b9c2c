"""Sharing a project's notes with a team."""
