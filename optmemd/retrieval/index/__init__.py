"""The SQLite indexes of a log."""
