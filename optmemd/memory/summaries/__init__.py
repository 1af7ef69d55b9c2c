"""The tree of summaries, and how agents are asked for them."""
