"""Commands that install and configure."""
