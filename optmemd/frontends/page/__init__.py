"""The server behind `memo view --serve`."""
