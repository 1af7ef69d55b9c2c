"""Vectors of notes, and the model that makes them."""
