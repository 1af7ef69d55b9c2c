"""Commands that read the memory."""
