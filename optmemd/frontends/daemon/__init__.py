"""The per-user trio daemon."""
