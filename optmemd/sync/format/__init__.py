"""The files in a sync folder."""
