"""Results as text, with the markers that other programs match on."""
