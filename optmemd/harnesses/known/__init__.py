"""One module for each harness that `setup` knows."""
