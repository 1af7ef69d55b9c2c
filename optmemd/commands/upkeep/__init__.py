"""Commands that report on the memory and maintain it."""
