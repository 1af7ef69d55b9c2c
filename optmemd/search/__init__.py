"""Finding notes. Every index here is a cache."""
