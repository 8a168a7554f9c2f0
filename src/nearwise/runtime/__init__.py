"""All that touches the process: threads, BLAS, signals, forking and temporary space."""
