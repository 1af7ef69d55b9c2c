"""Fitting optmemd into agent harnesses: their settings files and their hooks."""
