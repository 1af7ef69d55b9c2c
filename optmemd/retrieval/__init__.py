"""Finding notes: by a query, a regex, a prompt or another note. Every index here is a cache."""
