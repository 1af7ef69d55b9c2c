"""One reader for each harness's past sessions, and one for a repository's reverts."""
