"""Replication through a folder that another tool syncs. docs/sync-format.md explains it."""
