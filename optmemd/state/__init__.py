"""STATE.db behind typed functions. No SQL on it stands anywhere else."""
