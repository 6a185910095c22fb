"""Many checks at once: regression runs, sweeps and mutation, on local cores or a cluster."""
