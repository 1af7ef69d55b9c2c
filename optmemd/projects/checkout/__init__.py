"""Holds a project's notes against the code that the caller has checked out."""
