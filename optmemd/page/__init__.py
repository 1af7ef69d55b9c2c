"""The page that shows a memory to a person."""
