"""What the hooks bring at a prompt, an error or a file."""
