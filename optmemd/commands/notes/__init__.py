"""Commands that change notes and summaries."""
