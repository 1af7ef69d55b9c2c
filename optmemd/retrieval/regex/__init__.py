"""Finding notes by a regular expression."""
