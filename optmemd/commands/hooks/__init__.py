"""Commands that a harness runs as hooks."""
