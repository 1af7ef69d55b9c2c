"""What the page reads and does, made of the same commands as everything else."""
