"""What belongs to this machine rather than to a store: paths, settings, installation."""
