"""What only a person at a terminal gets. No piped call or agent's call imports it."""
