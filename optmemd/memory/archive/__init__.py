"""Notes with all that belongs to them, on their way out of a memory or into one."""
