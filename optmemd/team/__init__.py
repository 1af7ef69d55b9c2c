"""A team's memory: notes that people share on a branch of their project's git remote."""
