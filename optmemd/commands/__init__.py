"""One typed function per command. Results are data; `render` turns them into text."""
