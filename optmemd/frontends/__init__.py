"""The ways in: the daemon, direct mode, and what connects them to harnesses."""
