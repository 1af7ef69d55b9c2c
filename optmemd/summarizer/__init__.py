"""Has a model write the summaries that are due."""
