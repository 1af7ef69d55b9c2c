"""Commands for sync and its conflicts."""
