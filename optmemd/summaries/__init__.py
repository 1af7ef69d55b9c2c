"""Which summaries are due, how they are asked for, and what stands in for them."""
