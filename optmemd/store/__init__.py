"""The files of one memory, and every durable write to them."""
