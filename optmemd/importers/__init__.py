"""Reads files of notes, as people and programs write them."""
