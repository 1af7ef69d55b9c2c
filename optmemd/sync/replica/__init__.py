"""One memory's side of sync."""
