"""export and import."""
