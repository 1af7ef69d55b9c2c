"""From a text to its words and passages."""
