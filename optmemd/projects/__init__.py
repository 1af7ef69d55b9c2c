"""Which memories a folder sees, and their names. docs/projects.md has the rules."""
