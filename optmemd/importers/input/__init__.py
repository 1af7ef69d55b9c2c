"""Opens other tools' files, within limits."""
