"""The Markdown reader that the formats share: files, then blocks, then items."""
