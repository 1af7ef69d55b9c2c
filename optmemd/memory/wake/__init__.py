"""The whole memory within a budget."""
