"""Marks on notes: corrections, pins and verdicts."""
