"""Sync for the projects of a store."""
